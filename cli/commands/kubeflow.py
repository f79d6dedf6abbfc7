from typing import Annotated

import typer

from reviewflow.cli.output import show
from reviewflow.cli.run_options import with_run_options
from reviewflow.pipeline.runs.command import RunCommand


@with_run_options(without=("runner",))
def command(
    run: RunCommand,
    image: Annotated[
        str, typer.Option("--image", metavar="NAME", help="A container image with reviewflow.")
    ],
) -> None:
    """Print one run on this data as a Kubeflow Pipelines v2 spec, in YAML."""
    import yaml

    from reviewflow.cli.display import showing_progress
    from reviewflow.pipeline.orchestrators.kubeflow import kubeflow_spec

    with showing_progress():
        spec = kubeflow_spec(run, image)
    show(yaml.safe_dump(spec).rstrip("\n"))
