"""Which classes are taken for which."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reviewflow.gate.marks import as_marks
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.tags import count_tags
from reviewflow.tasks.task import Task

MOST_CLASSES = 50
_MOST_PAIRS = 8


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    """Largest first, or in a scale's order. Past MOST_CLASSES, those in the most mistakes."""
    others: int
    """How many more classes share one last row and column."""
    counts: list[list[int]]
    """A row for each label and a column for each answer."""
    commonest: list[tuple[str, str, int, float]]
    """Mistakes: the label, the answer, their rows, and those as a share of the label's."""
    answered: set[str]


def confusion(
    labels: Collection[str], answers: Collection[str], task: Task | None = None
) -> Confusion:
    """With tags, a row counts a missed tag as taken for each that was given in error."""
    found, (actual, given) = as_marks(labels, answers)
    names, hits = np.array(found, object), actual.multiply(given)
    wrong = ((actual - hits).T @ (given - hits)).toarray().astype(int)
    counts, sizes = wrong + np.diag(hits.sum(0).astype(int)), actual.sum(0).astype(int)
    troubled = np.lexsort((-sizes, -wrong.sum(0) - wrong.sum(1)))
    shown = np.sort(troubled if len(names) <= MOST_CLASSES else troubled[: MOST_CLASSES - 1])
    shown = shown[np.argsort(-sizes[shown], kind="stable")]
    if isinstance(task, Scale):
        values = dict(zip(task.classes, task.values, strict=True))
        shown = shown[
            np.argsort([values.get(name, np.inf) for name in names[shown]], kind="stable")
        ]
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
    return Confusion(list(names[shown]), others, merged, mistakes, set(count_tags(answers)))
