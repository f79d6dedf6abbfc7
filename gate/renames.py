"""Tells a new class from an old one under another name."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from reviewflow.corpus.labels import label_key
from reviewflow.tasks.scores import Scores
from reviewflow.tasks.tags import count_tags, tags_of

_FEWEST_ROWS = 5
# Of the recall that the live model has on the old class.
_LEAST_ABSORBED = 0.8
_LEAST_SEPARATION = 0.6


def absorbed(labels: np.ndarray, answers: np.ndarray, own: Scores) -> Iterator[tuple[str, str]]:
    """Each label that is new to a model, and the class for which it takes nearly all such rows."""
    known = {name: scores for name, scores in own.classes.items() if scores.rows}
    for name in sorted(count_tags(labels).keys() - own.classes.keys()):
        rows = [name in tags_of(label) for label in labels]
        # A tag that the rows also have is rightly answered, and no other name for this one.
        pairs = zip(labels[rows], answers[rows], strict=True)
        given = Counter(
            tag for had, said in pairs for tag in tags_of(said) if tag not in tags_of(had)
        )
        if not given:
            continue
        old = max(given, key=given.__getitem__)
        share, enough = given[old] / sum(rows), sum(rows) >= _FEWEST_ROWS and old in known
        if enough and share >= max(_LEAST_ABSORBED * known[old].recall, 0.5):
            yield name, old


def abbreviates(one: str, other: str) -> bool:
    """As `pos` and `positive` do. `card_lost` is a kind of `card`, and no spelling of it."""
    short, long = sorted(map(label_key, (one, other)), key=len)
    return long.startswith(short) and long[len(short) :].isalpha()


def renamed_in_file(
    labels: np.ndarray, answers: np.ndarray, own: Scores
) -> Iterator[tuple[str, str]]:
    """Absorbed labels that are spelt like the old class, or stand where the file lacks it."""
    pairs, present = dict(absorbed(labels, answers, own)), count_tags(labels)
    rows = {name: scores.rows for name, scores in own.classes.items() if scores.rows}
    wholesale = set(pairs.values()) == set(rows)
    familiar = [name for name in rows if name in present]
    scale = sum(present[name] for name in familiar) / max(sum(rows[name] for name in familiar), 1)
    for new, old in pairs.items():
        missed = old not in present and _is_most(familiar, rows.keys() - pairs.values())
        if abbreviates(new, old) or wholesale or (missed and scale * rows[old] >= _FEWEST_ROWS):
            yield new, old


def _is_most(some: Collection[str], of: Collection[str]) -> bool:
    return 2 * len(some) > len(of)


def inseparable(new: np.ndarray, old: np.ndarray) -> bool:
    """Given the odds of the new class against the old one, on the rows of each."""
    below = np.searchsorted(np.sort(old), new) + np.searchsorted(np.sort(old), new, "right")
    return bool(below.sum() / 2 < _LEAST_SEPARATION * len(new) * len(old))


def describe_rename(new: str, old: str) -> str:
    return (
        f"The label {new!r} seems to be the class {old!r} under another name. If so, correct it "
        "or map it in labels.map."
    )
