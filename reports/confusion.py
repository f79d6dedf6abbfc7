"""Which classes are taken for which."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix

MOST_CLASSES = 50
_MOST_PAIRS = 8


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    """Largest first. Past MOST_CLASSES, those involved in the most mistakes."""
    others: int
    """How many more classes share one last row and column."""
    counts: list[list[int]]
    """A row for each label and a column for each answer."""
    commonest: list[tuple[str, str, int, float]]
    """Mistakes: the label, the answer, their rows, and those as a share of the label's."""
    answered: set[str]


def confusion(labels: Collection[str], answers: Collection[str]) -> Confusion:
    names = np.array(sorted({*labels, *answers}), object)
    counts = confusion_matrix(labels, answers, labels=names)
    wrong, sizes = counts * ~np.eye(len(names), dtype=bool), counts.sum(1)
    troubled = np.lexsort((-sizes, -wrong.sum(0) - wrong.sum(1)))
    shown = np.sort(troubled if len(names) <= MOST_CLASSES else troubled[: MOST_CLASSES - 1])
    shown = shown[np.argsort(-sizes[shown], kind="stable")]
    others = len(names) - len(shown)
    merging = np.eye(len(names), dtype=int)[shown]
    merging = np.vstack([merging, 1 - merging.sum(0)]) if others else merging

    commonest = np.divmod(np.argsort(-wrong, None, "stable")[:_MOST_PAIRS], len(names))
    mistakes = [
        (
            names[label],
            names[answer],
            int(wrong[label, answer]),
            wrong[label, answer] / sizes[label],
        )
        for label, answer in zip(*commonest, strict=True)
        if wrong[label, answer]
    ]
    merged = (merging @ counts @ merging.T).tolist()
    return Confusion(list(names[shown]), others, merged, mistakes, set(answers))
