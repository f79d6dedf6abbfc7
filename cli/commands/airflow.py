from typing import Annotated

import typer

from reviewflow.cli.commands.run_options import Timezone, with_run_options
from reviewflow.cli.output import show
from reviewflow.pipeline.runs.command import RunCommand


@with_run_options(without=("runner",))
def command(
    run: RunCommand,
    cron: Annotated[
        str | None, typer.Option("--cron", metavar="EXPR", help="Unset, it runs when triggered.")
    ] = None,
    timezone: Timezone = None,
    program: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="`reviewflow` on the workers, if not where it is here."),
    ] = None,
) -> None:
    """Print an Airflow 3 DAG with a task for each component."""
    from reviewflow.pipeline.orchestrators.airflow import airflow_dag

    show(airflow_dag(run, cron, timezone=timezone, program=program).rstrip("\n"))
