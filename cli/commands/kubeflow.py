from typing import Annotated

import typer

from reviewflow.cli.commands.run_options import with_run_options
from reviewflow.cli.output import show
from reviewflow.pipeline.runs.command import RunCommand


@with_run_options(without=("runner",))
def command(
    run: RunCommand,
    image: Annotated[
        str, typer.Option("--image", metavar="NAME", help="A container image with reviewflow.")
    ],
    volume: Annotated[
        str, typer.Option(metavar="CLAIM", help="The volume that holds the data and the workspace.")
    ] = "reviewflow",
    mount: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Where pods mount it and work. Unset, this folder."),
    ] = None,
    secret: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Secret with the database's `password`.")
    ] = None,
) -> None:
    """Print a Kubeflow pipeline with a task for each component, in YAML."""
    from reviewflow.pipeline.orchestrators.kubeflow.pipeline import as_yaml, kubeflow_pipeline

    pipeline = kubeflow_pipeline(run, image, volume=volume, mount=mount, secret=secret)
    show(as_yaml(pipeline).rstrip("\n"))
