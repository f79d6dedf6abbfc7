from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.cli.summaries import conclude_run
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    name: Annotated[str, typer.Argument(help="A component, such as Trainer, or `finish`.")],
    run: Annotated[int, typer.Option("--run", metavar="N", help="The run that `begin` opened.")],
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Run one step of a run that `begin` opened. It is safe to repeat."""
    from reviewflow.cli.display import showing_progress
    from reviewflow.pipeline.orchestrators.steps import FINISH, finish_run, run_step

    if name == FINISH:
        with showing_progress():
            result = finish_run(run, workspace=workspace)
        return conclude_run(result, as_json)
    with showing_progress():
        step = run_step(name, run, workspace=workspace)
    return show_json(step) if as_json else show(f"{name} of run {run}: {step.state}.")
