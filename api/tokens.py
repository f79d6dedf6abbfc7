"""A text as the ids that a model reads, and ids as words."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from reviewflow.errors import InputError
from reviewflow.features import TEXT, TOKENS
from reviewflow.quiet import chatter_to
from reviewflow.transform.keys import ENCODE_SIGNATURE, IDS, PADDING_ID, VOCABULARY_FILE
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

_RESERVED_WORDS = ["[PAD]", "[UNK]"]
_RUN_BYTES = 1 << 20


@dataclass(frozen=True)
class Encoded:
    tokens: list[str]
    """After cleaning, and cut to length."""
    ids: list[int]
    words: list[str]
    """The ids decoded again: the tokens, with `[UNK]` for those outside the vocabulary."""


def encode(
    texts: str | Iterable[str],
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
) -> list[Encoded]:
    """Each text as the served graph of the live model, or of `version`, reads it."""
    from reviewflow.serving.runtime.session import Session
    from reviewflow.serving.tensors import strings
    from reviewflow.serving.work import RUN_TEXTS, cuts

    export = _export(workspace, model, version)
    words, encoded = _words(export), []
    with chatter_to(None), closing(Session(export)) as session:
        if ENCODE_SIGNATURE not in session.signatures:
            raise InputError(f"The model in {export} does not read a text as word ids.")
        signature = session.signatures[ENCODE_SIGNATURE]
        fetches = tuple(signature.outputs[name].name for name in (TOKENS, IDS))
        given = [t.encode(errors="replace") for t in ([texts] if isinstance(texts, str) else texts)]
        for cut in cuts([*map(len, given)], RUN_TEXTS, _RUN_BYTES):
            rows = session.run({signature.inputs[TEXT].name: strings(given[cut])}, fetches)
            for tokens, padded in zip(*rows, strict=True):
                ids = padded[padded != PADDING_ID].tolist()
                kept = [token.decode() for token in tokens[: len(ids)]]
                encoded.append(Encoded(kept, ids, [words[number] for number in ids]))
    return encoded


def decode(
    ids: Iterable[int],
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
) -> list[str]:
    """The word of each id. Raises InputError for an id that the model lacks."""
    words, ids = _words(_export(workspace, model, version)), list(ids)
    if unknown := [number for number in ids if not 0 <= number < len(words)]:
        raise InputError(f"There is no id {unknown[0]}. This model has 0 to {len(words) - 1}.")
    return [words[number] for number in ids]


def _export(workspace: StrPath, model: str | None, version: int | None) -> Path:
    opened = Workspace.open(workspace)
    return opened.export(opened.choose_model(model), version)


def _words(export: Path) -> list[str]:
    path = export / "assets" / VOCABULARY_FILE
    if not path.is_file():
        raise InputError(f"The model in {export} does not read a text as word ids.")
    return [*_RESERVED_WORDS, *(line.decode() for line in path.read_bytes().splitlines())]
