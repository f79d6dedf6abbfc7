from typing import Annotated, Literal

import typer

from reviewflow.cli import options
from reviewflow.cli.display import showing_progress
from reviewflow.cli.output import show, show_json, show_table
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA...]", help="Files of texts. By default the logged requests."),
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Only requests since then: 12h, 7d, or a date."),
    ] = None,
    by: Annotated[
        Literal["hour", "day"] | None, typer.Option(help="Also show each period, in UTC.")
    ] = None,
    text: options.Text = None,
    model: options.Model = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Say whether traffic has drifted, and estimate the live model's accuracy without labels."""
    from reviewflow.api.monitor import monitor
    from reviewflow.cli.monitored import describe_monitored, period_table

    settings = options.settings_from(config, assignments, text=text)
    with showing_progress():
        found = monitor(
            data or None,
            since=since,
            by=by,
            workspace=workspace,
            model=model or (settings.name if "name" in settings.model_fields_set else None),
            reading=settings.data,
        )
    if as_json:
        return show_json(found)
    show(describe_monitored(found))
    if found.periods:
        show("")
        show_table(*period_table(found.periods, hourly=by == "hour"))
    return None
