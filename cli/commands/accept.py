from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    span: Annotated[str, typer.Argument(help="The file or subfolder that was set aside.")],
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Let in data that was set aside."""
    from reviewflow.api.operations import accept

    accepted = accept(span, workspace=workspace, model=model)
    show_json(accepted) if as_json else show(f"The next run will train on {accepted.span}.")
