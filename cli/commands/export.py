from pathlib import Path
from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    output: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    version: Annotated[
        int | None, typer.Option("--version", metavar="N", help="By default the live one.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export.")] = False,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Write the live model with a Dockerfile, a Compose file and Kubernetes manifests."""
    from reviewflow.api.export import export

    result = export(output, workspace=workspace, model=model, version=version, force=force)
    if as_json:
        show_json(result)
    else:
        show(f"Wrote version {result.version} of {result.model} to {result.output}")
        show("To serve it, run this there: docker compose up --build")
