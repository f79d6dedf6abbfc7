from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.summaries import show_release
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    version: Annotated[
        int | None, typer.Argument(help="By default the one before the live model.")
    ] = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Put an earlier version live again. Running servers follow."""
    from reviewflow.api.operations import rollback

    show_release(rollback(version, workspace=workspace, model=model), as_json)
