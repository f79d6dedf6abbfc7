from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.errors import InputError
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    texts: Annotated[
        list[str], typer.Argument(metavar="TEXT...", help="Texts or, with --decode, ids.")
    ],
    decoding: Annotated[bool, typer.Option("--decode", help="Turn ids back into words.")] = False,
    version: Annotated[
        int | None, typer.Option("--version", metavar="N", help="By default the live one.")
    ] = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Show texts as the ids that a model reads, and back as words."""
    from reviewflow.api.tokens import decode, encode

    if decoding:
        words = decode(_ids(texts), workspace=workspace, model=model, version=version)
        show_json({"words": words}) if as_json else show(" ".join(words))
        return
    encoded = encode(texts, workspace=workspace, model=model, version=version)
    if as_json:
        show_json({"texts": encoded})
    else:
        show("\n\n".join(f"{' '.join(map(str, e.ids))}\n{' '.join(e.words)}" for e in encoded))


def _ids(arguments: list[str]) -> list[int]:
    try:
        return [int(field) for field in " ".join(arguments).replace(",", " ").split()]
    except ValueError:
        raise InputError("--decode takes whole numbers, such as: 12 20 7") from None
