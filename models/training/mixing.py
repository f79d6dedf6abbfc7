"""Weighs members' logits into calibrated probabilities, and turns those into answers."""

from collections.abc import Sequence

import numpy as np
import scipy.optimize
import scipy.special

_ABSENT = -50.0  # the logit of a class that no training text has
_BIAS_SPREAD = 0.2
# Answers keep at least this much of the balanced accuracy that could be gained over guessing.
_BALANCE_KEPT = 0.6
_TILTS = (0.0, *np.geomspace(0.01, 10, 30), 1e3)


def fit_mix(
    members: Sequence[np.ndarray],
    labels: np.ndarray,
    sizes: np.ndarray,
    believed: np.ndarray,
    spreads: np.ndarray,
    margin: Sequence[float] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest weights and each class's bias, given held-out rows and each class's size.

    There is a weight for each member and a last one for the log of the class's share, which the
    bias includes. `believed` and `spreads` are their prior. The members' weights are not negative,
    nor is their sum when multiplied by `margin`.
    """
    shares = np.log((sizes + 1) / (sizes + 1).sum())
    shares -= shares.mean()
    terms = np.stack([*members, np.broadcast_to(shares, members[0].shape)]).astype(np.float64)
    absent, weights = np.where(sizes > 0, 0, _ABSENT), len(terms)
    centre = np.r_[believed, np.zeros(len(sizes))]
    spreads = np.r_[spreads, np.full(len(sizes), _BIAS_SPREAD)]
    truth, count = (np.arange(len(labels)), labels), len(labels) + 1

    def surprise(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = scipy.special.log_softmax(
            np.tensordot(values[:weights], terms, 1) + values[weights:] + absent, 1
        )
        errors = np.exp(logs)
        errors[truth] -= 1
        offsets = (values - centre) / spreads
        slopes = np.r_[np.tensordot(terms, errors, 2), errors.sum(0)] + offsets / spreads
        return (offsets @ offsets / 2 - logs[truth].sum()) / count, slopes / count

    free = 1 + len(sizes)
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
    return values[:weights], values[weights - 1] * shares + values[weights:] + absent


def answer_weights(
    probabilities: np.ndarray, labels: np.ndarray, sizes: np.ndarray, metric: str
) -> np.ndarray:
    """What to multiply each class's probability by before the largest is taken as the answer.

    A tilt of t makes the answers best for accuracy plus t times balanced accuracy.
    """
    rarity = sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1)
    choices = [(1 + tilt * rarity) / (1 + tilt) for tilt in _TILTS]
    if metric == "balanced_accuracy":
        return choices[-1]
    # A rare class has few held-out rows, so what the model expects counts as much as they do.
    truth = probabilities / 2
    truth[np.arange(len(labels)), labels] += 0.5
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
