"""Spellings of labels, and whether their classes can train a model."""

from collections.abc import Mapping, Sequence

from reviewflow.errors import DataError


def unify_labels(counts: Mapping[str, int], known: Sequence[str] = ()) -> dict[str, str]:
    names = {name.strip().casefold(): name for name in known}
    for spelling in sorted(counts, key=lambda s: (-counts[s], s)):
        names.setdefault(spelling.strip().casefold(), spelling.strip())
    return {spelling: names[spelling.strip().casefold()] for spelling in counts}


def require_trainable(counts: Mapping[str, int]) -> None:
    if len(counts) < 2:
        raise DataError("A model needs at least two classes.")
