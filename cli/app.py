"""The `reviewflow` program."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from reviewflow import __version__
from reviewflow.cli.output import say
from reviewflow.errors import ReviewflowError
from reviewflow.terminal import allow_any_text

COMMANDS = {
    "Train": ("demo", "check", "run", "tune", "init", "setup"),
    "Use": ("serve", "predict", "evaluate", "export", "tokens", "ui"),
    "Label": ("audit", "suggest", "correct"),
    "Watch": ("status", "report", "monitor", "canary"),
    "Operate": ("schedule", "rollback", "promote", "accept", "purge"),
    "Orchestrate": ("begin", "step", "airflow", "kubeflow", "worker"),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"reviewflow {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A file of labelled texts in; a gated, versioned TensorFlow Serving model out."""


def build_app(first_argument: str | None = None) -> typer.Typer:
    """The program, holding only the named command if there is one: it then starts sooner."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [first_argument] if first_argument in panels else panels:
        module = import_module(f"reviewflow.cli.commands.{name}")
        app.command(
            name,
            rich_help_panel=panels[str(name)],
            context_settings=getattr(module, "CONTEXT_SETTINGS", None),
        )(module.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    allow_any_text()
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="reviewflow")
    except ReviewflowError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_status)
    except ModuleNotFoundError as error:
        say(f"Error: {error}. If this is the small install, get the rest with: pip install .")
        sys.exit(1)
