import webbrowser
from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.desktop import at_a_desktop
from reviewflow.cli.output import show, show_json
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    run: Annotated[int | None, typer.Argument(help="By default the latest.")] = None,
    index: Annotated[
        bool, typer.Option("--index", help="The page of all versions and runs.")
    ] = False,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the path.")] = False,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Open a run's report, and print its path."""
    from reviewflow.api.report import report

    found = report(run, index=index, workspace=workspace, model=model)
    show_json(found) if as_json else show(str(found.path))
    if not (as_json or no_open) and at_a_desktop():
        webbrowser.open(found.path.as_uri())
