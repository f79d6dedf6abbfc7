"""How far noise alone could move a metric."""

from collections.abc import Sequence

import numpy as np

from reviewflow.tasks.metrics import metric_of
from reviewflow.tasks.scores import Metric

_DRAWS = 1_000
_GUESSES = 20_000


def as_codes(*columns: Sequence[str] | np.ndarray) -> np.ndarray:
    """Equally long columns of labels as small integers, the same label alike in all."""
    _, codes = np.unique(np.array(columns, dtype=str), return_inverse=True)
    return codes.reshape(len(columns), -1)


def paired_difference(
    metric: Metric, labels: np.ndarray, candidate: np.ndarray, live: np.ndarray
) -> tuple[float, float, float]:
    """Both models' metric on the same rows, and the standard error of the difference.

    A Bayesian bootstrap over the distinct kinds of row, so that no draw loses a rare class.
    """
    cells, rows = np.unique(as_codes(labels, candidate, live), axis=1, return_counts=True)
    weights = np.vstack([rows, np.random.default_rng(0).gamma(rows, size=(_DRAWS, len(rows)))])
    one_hot = np.eye(cells.max() + 1)
    actual = weights @ one_hot[cells[0]]
    ours, theirs = (
        metric_of(
            metric,
            (weights * (answers == cells[0])) @ one_hot[cells[0]],
            actual,
            weights @ one_hot[answers],
        )
        for answers in cells[1:]
    )
    # A few rows that all go one way show no spread, so allow for one more going each way.
    sizes = actual[0][actual[0] > 0]
    unseen = 2 / sizes.sum() ** 2 if metric == "accuracy" else np.sum((len(sizes) * sizes) ** -2.0)
    return float(ours[0]), float(theirs[0]), float(np.sqrt(np.var((ours - theirs)[1:]) + unseen))


def luck(labels: np.ndarray, answers: np.ndarray) -> float:
    """The chance that blind guesses, in the same proportions, reach this balanced accuracy."""
    actual, answered = as_codes(labels, answers)
    rows = np.bincount(actual, minlength=answered.max() + 1)
    present = rows > 0
    hits = np.bincount(actual, actual == answered, len(rows))[present]
    shares = np.bincount(answered, minlength=len(rows))[present] / len(actual)
    guessed = np.random.default_rng(0).binomial(rows[present], shares, (_GUESSES, len(shares)))
    return float(np.mean(guessed @ (1 / rows[present]) >= hits @ (1 / rows[present]) - 1e-9))
