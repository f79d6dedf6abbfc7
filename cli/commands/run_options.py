"""Gives other commands the options of `run`, gathered into one RunCommand."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from reviewflow.cli.commands import run
from reviewflow.pipeline.runs.command import RunCommand, as_assignment

Command = Callable[..., None]
Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone", metavar="ZONE", help="For --cron, such as Asia/Seoul. Unset, this machine's."
    ),
]
_OptionalData = Annotated[
    list[str] | None, typer.Argument(metavar="[DATA...]", help="Files, folders, globs or URLs.")
]
_COLUMN_SETTINGS = {
    "text": "data.text",
    "label": "data.label",
    "slices": "gate.slices",
    "group": "split.group",
}


def with_run_options(
    *, without: tuple[str, ...] = (), needs_data: bool = True
) -> Callable[[Command], Command]:
    """Replace a command's first parameter, a RunCommand, with the parameters of `run`."""
    borrowed = {
        name: parameter
        for name, parameter in inspect.signature(run.command).parameters.items()
        if name not in ("as_json", *without)
    }
    if not needs_data:
        borrowed["data"] = borrowed["data"].replace(annotation=_OptionalData, default=None)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**given: Any) -> None:
            run_command = _gather({name: given.pop(name) for name in borrowed})
            command(run_command, **given)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in [*own, *borrowed.values()]]
        expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {p.name: p.annotation for p in parameters}
        return expanded

    return decorate


def _gather(given: dict[str, Any]) -> RunCommand:
    columns = {key: given.pop(name) for name, key in _COLUMN_SETTINGS.items()}
    given["assignments"] = [
        *(given["assignments"] or ()),
        *(as_assignment(key, value) for key, value in columns.items() if value),
    ]
    given["data"] = given["data"] or ()
    push = not given.pop("no_push")
    return RunCommand(push=push, **{k: v for k, v in given.items() if v is not None})
