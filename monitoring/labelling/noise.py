"""From out-of-fold scores to the chance that each label is wrong.

A label is taken to be the truth, except that now and then it is drawn at random. How often, and
how far to trust each set of scores, are what make the given labels likeliest. The draw is even,
unless a class is clearly mistaken for some classes more than for others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.optimize
from scipy.special import gammaln, softmax

from reviewflow.tasks.task import Task

_USUAL_RATE, _RATES = 0.05, (0.01, 0.6)
# The usual rate counts for as much as this many rows.
_PRIOR_ROWS = 20
_WEIGHT_SPREAD = 10.0
_MOST_FITTED = 2_000_000
_CLEAR_LOG_ODDS, _REFITS = 4.0, 3
# Each class is taken to have this many more wrong labels, spread evenly.
_EVEN_ROWS = 6.0


def as_choices(task: Task, columns: np.ndarray, total: float = 1.0) -> np.ndarray:
    """[rows, questions, choices]. A class is one question, and each tag a yes or no."""
    columns = np.asarray(columns, np.float32)
    return np.stack([total - columns, columns], 2) if task.tagged else columns[:, None]


@dataclass(frozen=True)
class Beliefs:
    """Each is [rows, questions, choices]."""

    by_text: np.ndarray
    """From the other rows alone."""
    given_label: np.ndarray
    """With the row's own label taken into account."""


def beliefs(
    task: Task, scores: Sequence[np.ndarray], marks: np.ndarray, reviewed: np.ndarray
) -> Beliefs:
    """`scores` and `marks`, the labels, are choices. A label that is no class marks none."""
    shares = (marks.sum(0) + 1) / (marks.sum(0) + 1).sum(1, keepdims=True)
    members = [*scores, np.broadcast_to(np.log(shares), marks.shape)]
    fair = np.flatnonzero(marks.any((1, 2)))[: _MOST_FITTED // marks[0].size]
    terms = np.stack([member[fair] for member in members])

    def believing(drawn: np.ndarray) -> Beliefs:
        """`drawn` is the chance of drawing each row's label, were each choice the truth."""
        weights, rate = _likeliest(terms, marks[fair], drawn[fair], reviewed[fair])
        by_text = softmax(sum(np.float32(w) * m for w, m in zip(weights, members, strict=True)), 2)
        joint = (by_text + 1e-12) * ((1 - rate) * marks + rate * drawn + 1e-12)
        given_label = joint / joint.sum(2, keepdims=True)
        given_label[reviewed] = marks[reviewed]
        return Beliefs(by_text, given_label)

    # Most tags are rare, and so is a wrong "yes".
    found = believing(
        (marks * (shares if task.tagged else 1 / marks.shape[2])).sum(2, keepdims=True)
    )
    if not task.tagged and _are_habitual(_mix_ups(found, marks)):
        for _ in range(_REFITS):
            found = believing(marks @ _draws(_mix_ups(found, marks)).T)
    return found


def _mix_ups(found: Beliefs, marks: np.ndarray) -> np.ndarray:
    """[classes, classes - 1]: how many rows of each class seem to have each other label."""
    counts = found.given_label[:, 0].T @ marks[:, 0]
    return counts[~np.eye(len(counts), dtype=bool)].reshape(len(counts), -1).astype(np.float64)


def _are_habitual(mix_ups: np.ndarray) -> bool:
    """By the Bayes factor of uneven draws against even ones."""
    totals, others = mix_ups.sum(1), mix_ups.shape[1]
    uneven = gammaln(mix_ups + 1).sum(1) + gammaln(others) - gammaln(totals + others)
    return bool((uneven + totals * np.log(others)).sum() > _CLEAR_LOG_ODDS)


def _draws(mix_ups: np.ndarray) -> np.ndarray:
    """[truth, label]. The truth itself is drawn as often as in an even draw."""
    classes, counts = len(mix_ups), mix_ups + _EVEN_ROWS / mix_ups.shape[1]
    draws = np.full((classes, classes), 1 / classes, np.float32)
    wrong = counts / counts.sum(1, keepdims=True) * (1 - 1 / classes)
    draws[~np.eye(classes, dtype=bool)] = wrong.ravel()
    return draws


def _likeliest(
    terms: np.ndarray, marks: np.ndarray, drawn: np.ndarray, reviewed: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each term's weight, and how often a label that nobody has reviewed is drawn at random."""
    open_to_doubt = ~reviewed[:, None, None]
    prior = _PRIOR_ROWS * np.array([_USUAL_RATE, 1 - _USUAL_RATE])

    def surprise(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, rate = values[:-1], values[-1]
        chances = softmax(np.tensordot(weights, terms, 1), 2)
        rates = np.where(open_to_doubt, rate, _RATES[0])
        joint = chances * ((1 - rates) * marks + rates * drawn)
        likely = joint.sum(2, keepdims=True)
        by_weight = np.tensordot(terms, joint / likely - chances, 3) - weights / _WEIGHT_SPREAD**2
        by_rate = (open_to_doubt * chances * (drawn - marks) / likely).sum()
        slopes = np.r_[by_weight, by_rate + prior @ [1 / rate, 1 / (rate - 1)]]
        logs = np.log(likely).sum() + prior @ np.log([rate, 1 - rate])
        return weights @ weights / (2 * _WEIGHT_SPREAD**2) - logs, -slopes

    start = np.r_[np.ones(len(terms)), _USUAL_RATE]
    bounds = [*[(0.0, None)] * (len(terms) - 1), (-1.0, 2.0), _RATES]
    best = scipy.optimize.minimize(surprise, start, jac=True, bounds=bounds).x
    return best[:-1], float(best[-1])
