from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.workspace import DEFAULT_WORKSPACE

_LIMITS = "When it is withdrawn"


def command(
    run: Annotated[
        int | None,
        typer.Argument(help="The run's number. By default the running canary, or the held run."),
    ] = None,
    share: Annotated[
        float | None,
        typer.Option(metavar="S", help="The share of texts that it answers, by default 0.05."),
    ] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="It is asked about every text, and answers none.")
    ] = False,
    stop: Annotated[bool, typer.Option("--stop", help="End the canary.")] = False,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="A later answer is an error. By default 5.",
            rich_help_panel=_LIMITS,
        ),
    ] = None,
    max_errors: Annotated[
        float | None,
        typer.Option(
            metavar="S", help="Of its last 100 requests. By default 0.05.", rich_help_panel=_LIMITS
        ),
    ] = None,
    max_disagreement: Annotated[
        float | None,
        typer.Option(
            metavar="S", help="With the live model. By default any.", rich_help_panel=_LIMITS
        ),
    ] = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Try a held model on a share of the traffic, or in the live model's shadow.

    `run --no-push` holds a model, and `promote` puts it live. Alone, this shows how it is doing.
    """
    from reviewflow.api.canary import canary
    from reviewflow.cli.traffic import describe_canary

    found = canary(
        run,
        share=share,
        shadow=shadow,
        stop=stop,
        timeout_seconds=timeout,
        max_errors=max_errors,
        max_disagreement=max_disagreement,
        workspace=workspace,
        model=model,
    )
    if as_json:
        show_json(found or {"run": None, "share": 0.0})
    else:
        show(describe_canary(found) if found else "There is no canary.")
