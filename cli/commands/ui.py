import html
import os
import tempfile
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.desktop import at_a_desktop
from reviewflow.cli.output import say, show, show_json
from reviewflow.workspace import DEFAULT_WORKSPACE, Workspace


def command(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="Texts to label. By default, logged requests."),
    ] = None,
    text: options.Text = None,
    port: Annotated[
        int, typer.Option("--port", metavar="PORT", help="By default, any free one.")
    ] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Open a local page to try texts, label, watch traffic and release models."""
    # TensorFlow's errors reach the page. Its own log would only fill the terminal.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    from reviewflow.web.app import Page, ui

    def announce(page: Page) -> None:
        show_json(page) if as_json else show(page.url)
        say("The address is private: it lets in whoever has it. Ctrl-C stops the page.")
        if not (as_json or no_open) and at_a_desktop():
            with suppress(OSError):
                _open_privately(page.url, Workspace.open(workspace).reports, stack)

    with ExitStack() as stack:
        ui(data or (), text=text, port=port, workspace=workspace, model=model, on_ready=announce)


def _open_privately(url: str, folder: Path, stack: ExitStack) -> None:
    """Through a file that only the owner can read: any user can see a browser's arguments."""
    file = stack.enter_context(
        tempfile.NamedTemporaryFile("w", suffix=".html", prefix="ui-", dir=folder)  # noqa: SIM115
    )
    file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    file.flush()
    webbrowser.open(Path(file.name).as_uri())
