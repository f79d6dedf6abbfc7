"""Turns the members' scores into calibrated probabilities, and those into answers."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.special
import tensorflow as tf

from reviewflow.models.evidence.network import as_logits

_ABSENT = -50.0  # the logit of a class that no training text has
_BIAS_SPREAD = 0.2
# Answers keep at least this much of the balanced accuracy that could be gained over guessing.
_BALANCE_KEPT = 0.6
_TILTS = (0.0, *np.geomspace(0.01, 10, 30), 1e3)


@dataclass(frozen=True)
class Belief:
    """What the weights are taken to be before any held-out row is seen, and how firmly."""

    weights: tuple[float, float, float]
    """Of the network's scores, the linear scores and the log of the class's share."""
    spreads: tuple[float, float, float]
    networks: int = 1
    """Each may have as much say as the linear member, and no more. Held-out rows share sources
    with the training rows, which flatters the networks; new texts often do not."""


@dataclass(frozen=True)
class Blend:
    weights: np.ndarray
    """As in Belief."""
    bias: np.ndarray
    """For each class, its share included."""

    def logits(self, network: tf.Tensor, linear: tf.Tensor) -> tf.Tensor:
        mixed = network * float(self.weights[0]) + linear * float(self.weights[1])
        return as_logits(mixed) + self.bias.astype(np.float32)

    def probabilities(self, network: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return tf.nn.softmax(self.logits(tf.constant(network), tf.constant(linear))).numpy()


def fit_blend(
    network: np.ndarray, linear: np.ndarray, labels: np.ndarray, sizes: np.ndarray, belief: Belief
) -> Blend:
    """The likeliest weights, given held-out rows' scores and how many texts each class has."""
    shares = np.log((sizes + 1) / (sizes + 1).sum())
    shares -= shares.mean()
    members = [as_logits(tf.constant(scores)).numpy() for scores in (network, linear)]
    terms = np.stack([*members, np.broadcast_to(shares, members[0].shape)]).astype(np.float64)
    absent = np.where(sizes > 0, 0, _ABSENT)
    centre = np.r_[belief.weights, np.zeros(len(sizes))]
    spreads = np.r_[belief.spreads, np.full(len(sizes), _BIAS_SPREAD)]
    truth, count = (np.arange(len(labels)), labels), len(labels) + 1

    def surprise(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = scipy.special.log_softmax(
            np.tensordot(values[:3], terms, 1) + values[3:] + absent, 1
        )
        errors = np.exp(logs)
        errors[truth] -= 1
        offsets = (values - centre) / spreads
        slopes = np.r_[np.tensordot(terms, errors, 2), errors.sum(0)] + offsets / spreads
        return (offsets @ offsets / 2 - logs[truth].sum()) / count, slopes / count

    network_say, linear_say = (np.abs(m - m.mean(1, keepdims=True)).sum() / count for m in members)
    margin = np.r_[-network_say, linear_say * belief.networks, np.zeros(1 + len(sizes))]
    values = scipy.optimize.minimize(
        surprise,
        centre,
        method="SLSQP",
        jac=True,
        bounds=[(0, None)] * 2 + [(None, None)] * (1 + len(sizes)),
        constraints=scipy.optimize.LinearConstraint(margin, lb=0),
        tol=1e-8,
    ).x
    return Blend(values[:3], values[2] * shares + values[3:] + absent)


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
