import typer

from reviewflow.cli import options
from reviewflow.cli.commands.run_options import with_run_options
from reviewflow.cli.output import show, show_json
from reviewflow.cli.summaries import describe_run
from reviewflow.pipeline.runs.command import RunCommand


@with_run_options(without=("runner",))
def command(run: RunCommand, as_json: options.AsJson = False) -> None:
    """Read the data and open a run, whose components `step` then runs one by one."""
    from reviewflow.cli.display import showing_progress
    from reviewflow.pipeline.orchestrators.steps import begin_run

    with showing_progress():
        begun = begin_run(run)
    if as_json:
        show_json(begun)
    elif begun.result:
        show(describe_run(begun.result))
    else:
        show(f"Began run {begun.run}. Its steps: {' '.join(begun.steps)}")
    raise typer.Exit(begun.result.exit_status if begun.result else 0)
