"""Labels that are slips, not classes."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from reviewflow.corpus.labels import label_key, require_trainable
from reviewflow.errors import DataError
from reviewflow.tasks.tags import USUAL_SEPARATORS
from reviewflow.terminal import some_of

# Signs that tell labels apart (-1, 1.5, A+, C#) are not among these.
_IDLE_MARKS = re.compile(r"""(?<=[^\W\d])[\s_-]+(?=[^\W\d])|[.,;:!?'"`]+$|^[.,;:!?'"`]+(?=\D)""")
_FEW_ROWS = 5
_RARE_SHARE = 0.1
_SHORTEST_MISSPELT = 5
_MOST_DESCRIBED = 5
_LONGEST_NAME = 32


def stray_labels(counts: Mapping[str, int], sure: Collection[str] = ()) -> dict[str, str | None]:
    """Each stray label, and the class that it looks like, if any. Those in `sure` never are."""
    sizes = np.sort([rows for rows in counts.values() if rows])
    usual = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)] if len(sizes) else 0
    strays: dict[str, str | None] = {}
    by_spelling: dict[str, str] = {}
    by_slip: dict[str, list[str]] = {}
    for name in sorted({*counts, *sure}, key=lambda n: (n not in sure, -counts.get(n, 0), n)):
        rows, plain = counts.get(name, 0), _IDLE_MARKS.sub("", label_key(name)) or name
        near = [other for slip in _slips(plain) for other in by_slip.get(slip, [])]
        twin = by_spelling.get(plain) or next(
            (other for other in near if _is_dwarfed(rows, counts.get(other, 0))), None
        )
        rare = rows < min(_FEW_ROWS, usual) and (rows == 1 or rows <= _RARE_SHARE * usual)
        if name not in sure and (twin or rare):
            strays[name] = twin
            continue
        by_spelling.setdefault(plain, name)
        for slip in _slips(plain):
            by_slip.setdefault(slip, []).append(name)
    return strays


def may_be_a_text(label: str, rows: int) -> bool:
    """A row whose cells have shifted has its text for a label, which must not go on record."""
    return rows < _FEW_ROWS and (len(label.split()) > 2 or len(label.encode()) > _LONGEST_NAME)


def require_classes(counts: Mapping[str, int], sure: Collection[str]) -> dict[str, str | None]:
    """The stray labels. Raises DataError unless the other rows can train a model."""
    require_trainable(counts)
    strays = stray_labels(counts, sure)
    try:
        require_trainable({name: rows for name, rows in counts.items() if name not in strays})
    except DataError as error:
        raise DataError(f"{describe_strays(strays, counts)[0]} Without it: {error}") from None
    return strays


def _slips(word: str) -> set[str]:
    """Two words share one of these if a letter was dropped, added, changed or moved.

    The first letter and the digits count as meant: `atypical` is not `typical`.
    """
    if len(word) < _SHORTEST_MISSPELT:
        return set()
    places = (at for at in range(1, len(word)) if word[at].isascii() and word[at].isalpha())
    return {word, *(word[:at] + word[at + 1 :] for at in places)}


def _is_dwarfed(rows: int, by: int) -> bool:
    return rows <= _RARE_SHARE * by or rows < min(_FEW_ROWS, by / 3)


def describe_strays(
    strays: Mapping[str, str | None], counts: Mapping[str, int], *, tagged: bool = False
) -> list[str]:
    named = [name for name in strays if not may_be_a_text(name, counts[name])]
    lines = [
        _describe(name, counts[name], strays[name], tagged) for name in named[:_MOST_DESCRIBED]
    ]
    if more := named[_MOST_DESCRIBED:]:
        lines.append(f"Also set aside: the labels {some_of(more)}.")
    if wordy := sum(counts[name] for name in strays.keys() - named):
        lines.append(
            f"Set aside {wordy:,} row{'s' * (wordy != 1)} with a rare label that reads like a "
            "text. `reviewflow check` lists every label."
        )
    return lines


def _describe(name: str, rows: int, twin: str | None, tagged: bool) -> str:
    what = f"The {'tag' if tagged else 'label'} {name!r} ({rows:,} row{'s' * (rows != 1)})"
    if tagged:
        several = not set(name).isdisjoint(USUAL_SEPARATORS)
        why = "may be several tags, joined unlike the others" if several else "is too rare to learn"
        return (
            f"{what} {f'looks like {twin!r}' if twin else why}, so its rows are trained on without "
            "it. Correct it, or map it in labels.map: to another tag, or to itself if it is one."
        )
    why = f"looks like {twin!r}" if twin else "is too rare to be a class"
    return (
        f"{what} {why}, so it is set aside. Correct it, or map it in labels.map: "
        "to another class, or to itself if it is one."
    )
