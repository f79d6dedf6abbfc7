"""The train, test and unlabelled parts that a dataset can come in."""

import re
from collections.abc import Sequence
from typing import Literal

from reviewflow.corpus.table import listed

Part = Literal["train", "test", "unsup"]

_WORDS: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
    "unsup": "unsup",
    "unlabeled": "unsup",
    "unlabelled": "unsup",
}


def part_named(name: str) -> Part | None:
    """The part that a name such as `train`, `x_test` or `20news-bydate-train` speaks of."""
    found = {_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in _WORDS}
    return found.pop() if len(found) == 1 else None


def has_parts(names: Sequence[str]) -> bool:
    return {"train", "test"} <= set(map(part_named, names))


def choose_part(names: Sequence[str], part: Part, notes: list[str]) -> list[str]:
    """The names that make up `part`, or none if these are not parts.

    Where there is no unlabelled part, the training part stands in: test rows are never learnt from.
    """
    if not has_parts(names):
        return []
    wanted = part if part in map(part_named, names) else "train"
    chosen = [name for name in names if part_named(name) == wanted]
    left = [name for name in names if name not in chosen]
    notes.append(f"read the {wanted} part, {listed(chosen)}, and not {listed(left, 6)}")
    return chosen
