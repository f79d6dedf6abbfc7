"""Weighs members' logits into calibrated probabilities, and turns those into answers."""

from collections.abc import Sequence

import numpy as np
import scipy.optimize

from reviewflow.models.training.truth import Truth
from reviewflow.tasks.ordered import Scale

_ABSENT = -50.0  # the logit of a class that no training text has
_BIAS_SPREAD, _TAG_BIAS_SPREAD, _SHAPE_SPREAD = 0.2, 0.4, 5.0
# Answers keep at least this much of the balanced accuracy that could be gained over guessing.
_BALANCE_KEPT = 0.6
# As shares of the one threshold that is best for all tags together.
_FLOOR, _FLOOR_FOR_MACRO = 0.5, 0.2
_TILTS = (0.0, *np.geomspace(0.01, 10, 30), 1e3)


def fit_mix(
    members: Sequence[np.ndarray],
    truth: Truth,
    believed: np.ndarray,
    spreads: np.ndarray,
    margin: Sequence[float] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest weights and each class's bias, given held-out rows.

    There is a weight for each member and a last one for the log of the class's share, which the
    bias includes. `believed` and `spreads` are their prior. The members' weights are not negative,
    nor is their sum when multiplied by `margin`.
    """
    task, marks, classes = truth.task, truth.marks, len(truth.sizes)
    shapes = _shapes(truth)
    terms = np.stack(members).astype(np.float64)
    absent, weights = np.where(truth.sizes > 0, 0, _ABSENT), len(terms)
    centre = np.r_[believed, np.zeros(len(shapes) - 1 + classes)]
    bias_spreads = np.full(classes, _TAG_BIAS_SPREAD if task.tagged else _BIAS_SPREAD)
    spreads = np.r_[spreads, np.full(len(shapes) - 1, _SHAPE_SPREAD), bias_spreads]
    count = len(marks) + 1

    def bias_of(values: np.ndarray) -> np.ndarray:
        return values[weights:-classes] @ shapes + values[-classes:] + absent

    def surprise(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(values[:weights], terms, 1) + bias_of(values)
        errors = task.probabilities(logits) - marks
        by_class, offsets = errors.sum(0), (values - centre) / spreads
        slopes = np.r_[np.tensordot(terms, errors, 2), shapes @ by_class, by_class]
        total = offsets @ offsets / 2 + task.surprise(logits, marks).sum()
        return total / count, (slopes + offsets / spreads) / count

    free = len(centre) - weights
    limits = (
        [scipy.optimize.LinearConstraint(np.r_[margin, np.zeros(free)], lb=0)] if margin else []
    )
    values = scipy.optimize.minimize(
        surprise,
        centre,
        method="SLSQP",
        jac=True,
        bounds=[(0, None)] * len(members) + [(None, None)] * free,
        constraints=limits,
        tol=1e-8,
    ).x
    return values[: weights + 1], bias_of(values)


def _shapes(truth: Truth) -> np.ndarray:
    """Ways in which all the classes' biases move together. The first is by their shares."""
    task, shares = truth.task, truth.task.logits(truth.shares)
    if task.tagged:
        return np.array([shares, np.ones_like(shares)])
    # Scores that only rise or fall along a scale need a bend, or its middle would never win.
    bends = [task.steps, task.steps**2] if isinstance(task, Scale) else []
    return np.array([shares - shares.mean(), *bends])


def answer_weights(probabilities: np.ndarray, truth: Truth, metric: str) -> np.ndarray:
    """The weights of the task's decision, from held-out rows."""
    # A rare class has few held-out rows, so what the model expects counts as much as they do.
    believed = (probabilities + truth.marks) / 2
    if truth.task.tagged:
        return _thresholds(probabilities, believed, metric)
    return _favours(probabilities, believed, truth.sizes, metric)


def _thresholds(probabilities: np.ndarray, believed: np.ndarray, metric: str) -> np.ndarray:
    """Each tag's best for its own F1. The floor keeps a tag that the model can't find from being
    given to most texts."""
    if not len(probabilities):
        return np.full(probabilities.shape[1], 0.5)
    common = _best_threshold(probabilities.ravel(), believed.ravel())
    own = [_best_threshold(*column) for column in zip(probabilities.T, believed.T, strict=True)]
    return np.maximum(own, common * (_FLOOR_FOR_MACRO if metric == "macro_f1" else _FLOOR))


def _best_threshold(probabilities: np.ndarray, believed: np.ndarray) -> float:
    """For calibrated probabilities it is half of the best F1, which is steadier than its place."""
    order = np.argsort(-probabilities)
    f1s = 2 * np.cumsum(believed[order]) / (np.arange(1, len(order) + 1) + believed.sum())
    return float(min(probabilities[order[f1s.argmax()]], 0.5) + f1s.max() / 2) / 2


def _favours(
    probabilities: np.ndarray, truth: np.ndarray, sizes: np.ndarray, metric: str
) -> np.ndarray:
    """What to multiply each class's probability by before the largest is taken as the answer.

    A tilt of t makes the answers best for accuracy plus t times balanced accuracy.
    """
    rarity = sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1)
    choices = [(1 + tilt * rarity) / (1 + tilt) for tilt in _TILTS]
    if metric == "balanced_accuracy":
        return choices[-1]
    recalls, f1s = zip(
        *(_quality(probabilities * c, truth, sizes > 0) for c in choices), strict=True
    )
    gains = np.array(recalls) - 1 / np.count_nonzero(sizes)
    least = int(np.argmax(gains >= _BALANCE_KEPT * gains.max()))
    return choices[least + int(np.argmax(f1s[least:])) if metric == "macro_f1" else least]


def _quality(merits: np.ndarray, truth: np.ndarray, present: np.ndarray) -> tuple[float, float]:
    """Balanced accuracy and macro F1."""
    answers = merits.argmax(1)
    hits = np.bincount(answers, truth[np.arange(len(answers)), answers], len(present))
    given, actual = np.bincount(answers, minlength=len(present)), truth.sum(0) + 1e-9
    return (hits / actual)[present].mean(), (2 * hits / (given + actual))[present].mean()
