"""Metrics from counts, their intervals, and calibration."""

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import NormalDist

import numpy as np

from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.scores import ClassScores, Interval, Metric, Scores, with_interval
from reviewflow.tasks.tags import count_tags, joined, tags_of
from reviewflow.tasks.task import Task

Pairs = Mapping[tuple[str, str], int]
"""Rows by their label and answer."""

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
    if metric == "micro_f1":
        return 2 * hits.sum(-1) / np.maximum((actual + answered).sum(-1), 1)
    totals = actual if metric == "balanced_accuracy" else (actual + answered) / 2
    present = np.maximum((totals > 0).sum(-1), 1)
    return (hits / np.where(totals > 0, totals, 1)).sum(-1) / present


def scores_of(labels: Iterable[str], answers: Iterable[str], task: Task | None = None) -> Scores:
    return scores_from_pairs(Counter(zip(labels, answers, strict=True)), task)


def scores_from_pairs(pairs: Pairs, task: Task | None = None) -> Scores:
    """`task` adds the metrics of its kind."""
    rows = np.array(list(pairs.values()))
    both = [joined(set(tags_of(label)) & set(tags_of(answer))) for label, answer in pairs]
    sides = both, *zip(*pairs, strict=True)
    counted = [count_tags(_summed(side, rows)) for side in sides]
    names = sorted({*counted[1], *counted[2]})
    if isinstance(task, Scale):
        lowest = task.classes[int(np.argmin(task.values))]
        names.sort(key=lambda name: task.distance(name, lowest))
    counts = [np.array([of[name] for name in names]) for of in counted]
    accuracy = float(np.average([label == answer for label, answer in pairs], weights=rows))
    scores = Scores(
        rows=rows.sum(),
        accuracy=accuracy,
        accuracy_interval=interval_of(accuracy, rows.sum()),
        macro_f1=float(metric_of("macro_f1", *counts)),
        balanced_accuracy=float(metric_of("balanced_accuracy", *counts)),
        classes={
            name: ClassScores(rows=total, precision=hit / max(given, 1), recall=hit / max(total, 1))
            for name, hit, total, given in zip(names, *counts, strict=True)
        },
    )
    if task and task.tagged:
        scores.micro_f1 = f1 = float(metric_of("micro_f1", *counts))
        hits, actual, answered = (np.array([len(tags_of(one)) for one in side]) for side in sides)
        mean_size = max(np.average(actual + answered, weights=rows), 1e-9)
        pulls = (2 * hits - f1 * (actual + answered)) / mean_size
        scores.micro_f1_interval = _interval_of_mean(f1 + pulls, rows, 1)
    if isinstance(task, Scale):
        distances = np.array([task.distance(*pair) for pair in pairs])
        scores.mae = float(np.average(distances, weights=rows))
        scores.mae_interval = _interval_of_mean(distances, rows, np.inf)
    return scores


def _summed(labels: Iterable[str], rows: np.ndarray) -> Counter[str]:
    totals = Counter[str]()
    for label, count in zip(labels, rows.tolist(), strict=True):
        totals[label] += count
    return totals


def note_coverage(scores: Scores, confident: int, right: int) -> None:
    """Given how many answers are confident, and how many of those are right."""
    scores.coverage = confident / scores.rows
    if confident:
        scores.confident_accuracy = right / confident
        scores.confident_accuracy_interval = interval_of(right / confident, confident)


def described(scores: Scores, metric: Metric) -> str:
    """The metric's value, with its interval where it has one."""
    interval = getattr(scores, f"{metric}_interval", None)
    if metric == "balanced_accuracy":
        interval = balanced_interval(scores)
    return with_interval(getattr(scores, metric), interval, metric)


def interval_of(share: float, rows: int) -> Interval:
    """The interval that is shown beside a share of some rows."""
    return wilson_interval(share, rows, z_score(0.975)) if rows else (0.0, 1.0)


def _interval_of_mean(values: np.ndarray, rows: np.ndarray, most: float) -> Interval:
    mean = np.average(values, weights=rows)
    # A few rows that all go one way show no spread, so allow for one more that does not.
    variance = np.average((values - mean) ** 2, weights=rows) + 1 / rows.sum()
    reach = z_score(0.975) * np.sqrt(variance / rows.sum())
    return float(max(mean - reach, 0)), float(min(mean + reach, most))


def balanced_interval(scores: Scores) -> Interval:
    """Of the mean recall, from each class's own interval, as Newcombe combines them."""
    classes = [found for found in scores.classes.values() if found.rows]
    if not classes:
        return 0.0, 1.0
    reach = [np.subtract(interval_of(of.recall, of.rows), of.recall) for of in classes]
    below, above = np.linalg.norm(reach, axis=0) / len(classes)
    return max(scores.balanced_accuracy - below, 0.0), min(scores.balanced_accuracy + above, 1.0)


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
