"""From out-of-fold scores to the chance that each label is wrong.

A label is taken to be the truth, except that now and then it is drawn at random. How often, and
how far to trust each set of scores, are what make the given labels likeliest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.optimize
from scipy.special import softmax

from reviewflow.tasks.task import Task

_USUAL_RATE, _RATES = 0.05, (0.01, 0.6)
# The usual rate counts for as much as this many rows.
_PRIOR_ROWS = 20
_WEIGHT_SPREAD = 10.0
_MOST_FITTED = 2_000_000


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
    # Most tags are rare, and so is a wrong "yes".
    drawn = shares if task.tagged else np.full_like(shares, 1 / shares.shape[1])
    members = [*scores, np.broadcast_to(np.log(shares), marks.shape)]
    by_chance = (marks * drawn).sum(2)

    fair = np.flatnonzero(marks.any((1, 2)))[: _MOST_FITTED // marks[0].size]
    terms = np.stack([member[fair] for member in members])
    weights, rate = _likeliest(terms, marks[fair], by_chance[fair], reviewed[fair])
    by_text = softmax(sum(np.float32(w) * m for w, m in zip(weights, members, strict=True)), 2)
    joint = (by_text + 1e-12) * ((1 - rate) * marks + rate * by_chance[..., None] + 1e-12)
    given_label = joint / joint.sum(2, keepdims=True)
    given_label[reviewed] = marks[reviewed]
    return Beliefs(by_text, given_label)


def _likeliest(
    terms: np.ndarray, marks: np.ndarray, by_chance: np.ndarray, reviewed: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each term's weight, and how often a label that nobody has reviewed is drawn at random."""
    own, open_to_doubt = (terms * marks).sum(3), ~reviewed[:, None]
    prior = _PRIOR_ROWS * np.array([_USUAL_RATE, 1 - _USUAL_RATE])

    def surprise(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, rate = values[:-1], values[-1]
        chances = softmax(np.tensordot(weights, terms, 1), 2)
        right, rates = (chances * marks).sum(2), np.where(open_to_doubt, rate, _RATES[0])
        likely = (1 - rates) * right + rates * by_chance
        pulls = (own - (terms * chances).sum(3)) * ((1 - rates) * right / likely)
        slopes = np.r_[
            pulls.sum((1, 2)) - weights / _WEIGHT_SPREAD**2,
            (open_to_doubt * (by_chance - right) / likely).sum()
            + prior @ [1 / rate, 1 / (rate - 1)],
        ]
        logs = np.log(likely).sum() + prior @ np.log([rate, 1 - rate])
        return weights @ weights / (2 * _WEIGHT_SPREAD**2) - logs, -slopes

    start = np.r_[np.ones(len(terms)), _USUAL_RATE]
    bounds = [*[(0.0, None)] * (len(terms) - 1), (-1.0, 2.0), _RATES]
    best = scipy.optimize.minimize(surprise, start, jac=True, bounds=bounds).x
    return best[:-1], float(best[-1])
