from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.summaries import show_release
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    run: Annotated[int, typer.Argument(help="The run's number, as `status` lists it.")],
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Put the model of a held or refused run live, on the record."""
    from reviewflow.api.operations import promote

    show_release(promote(run, workspace=workspace), as_json)
