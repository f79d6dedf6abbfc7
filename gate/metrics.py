"""Metrics from counts, and how far noise alone could move them."""

from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from reviewflow.gate.settings import Metric
from reviewflow.gate.verdict import ClassScores, Scores

_DRAWS = 1_000
_GUESSES = 20_000
_SCORE_BINS = 15


def z_score(confidence: float) -> float:
    return NormalDist().inv_cdf(confidence)


def metric_of(
    metric: Metric, hits: np.ndarray, actual: np.ndarray, answered: np.ndarray
) -> np.ndarray:
    """From counts by class, on the last axis.

    Balanced accuracy averages over the classes that have rows; macro F1 also over those that
    were only answered, as scikit-learn does.
    """
    if metric == "accuracy":
        return hits.sum(-1) / actual.sum(-1)
    totals = actual if metric == "balanced_accuracy" else (actual + answered) / 2
    return (hits / np.where(totals > 0, totals, 1)).sum(-1) / (totals > 0).sum(-1)


def scores_from_counts(
    hits: Mapping[str, int], actual: Mapping[str, int], answered: Mapping[str, int]
) -> Scores:
    names = sorted({*actual, *answered})
    counts = [np.array([of.get(name, 0) for name in names]) for of in (hits, actual, answered)]
    rows, accuracy = int(counts[1].sum()), float(metric_of("accuracy", *counts))
    return Scores(
        rows=rows,
        accuracy=accuracy,
        accuracy_interval=wilson_interval(accuracy, rows, z_score(0.975)),
        macro_f1=float(metric_of("macro_f1", *counts)),
        balanced_accuracy=float(metric_of("balanced_accuracy", *counts)),
        classes={
            name: ClassScores(rows=total, precision=hit / max(given, 1), recall=hit / max(total, 1))
            for name, hit, total, given in zip(names, *counts, strict=True)
        },
    )


def wilson_interval(share: float, rows: int, z: float) -> tuple[float, float]:
    centre = share + z**2 / (2 * rows)
    spread = z * (share * (1 - share) / rows + z**2 / (4 * rows**2)) ** 0.5
    scale = 1 + z**2 / rows
    return max((centre - spread) / scale, 0.0), min((centre + spread) / scale, 1.0)


def calibration_gaps(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Summed overconfidence in each bin of the score. Those of several batches add up."""
    bins = np.minimum(scores * _SCORE_BINS, _SCORE_BINS - 1).astype(int)
    return np.bincount(bins, scores - right, _SCORE_BINS)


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
