"""Metrics from counts, their intervals, and calibration."""

from collections import Counter
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from reviewflow.tasks.scores import ClassScores, Metric, Scores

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
        accuracy_interval=interval_of(accuracy, rows),
        macro_f1=float(metric_of("macro_f1", *counts)),
        balanced_accuracy=float(metric_of("balanced_accuracy", *counts)),
        classes={
            name: ClassScores(rows=total, precision=hit / max(given, 1), recall=hit / max(total, 1))
            for name, hit, total, given in zip(names, *counts, strict=True)
        },
    )


def interval_of(share: float, rows: int) -> tuple[float, float]:
    """The 95% interval that is shown beside a share of some rows."""
    return wilson_interval(share, rows, z_score(0.975))


def balanced_interval(scores: Scores) -> tuple[float, float]:
    """As for a plain accuracy on as many rows as would give it the same spread."""
    sizes = [found.rows for found in scores.classes.values() if found.rows]
    return interval_of(scores.balanced_accuracy, round(len(sizes) ** 2 / sum(1 / n for n in sizes)))


def wilson_interval(share: float, rows: int, z: float) -> tuple[float, float]:
    centre = share + z**2 / (2 * rows)
    spread = z * (share * (1 - share) / rows + z**2 / (4 * rows**2)) ** 0.5
    scale = 1 + z**2 / rows
    return max((centre - spread) / scale, 0.0), min((centre + spread) / scale, 1.0)


def calibration_gaps(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Summed overconfidence in each bin of the score. Those of several batches add up."""
    bins = np.minimum(scores * _SCORE_BINS, _SCORE_BINS - 1).astype(int)
    return np.bincount(bins, scores - right, _SCORE_BINS)


def calibration_error(gaps: np.ndarray, rows: int) -> float:
    """The mean gap between an answer's score and how often such answers are right."""
    return float(np.abs(gaps).sum() / rows)


def scores_of(labels: np.ndarray, answers: np.ndarray) -> Scores:
    return scores_from_counts(Counter(labels[labels == answers]), Counter(labels), Counter(answers))
