"""From an encoder's vectors to class scores, with no gradient step."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.special
import tensorflow as tf

from reviewflow.models.pretrained.ridge import Ridge, fit_ridge

_PENALTIES = (0.3, 0.03, 0.1, 1.0)
_ROWS_TO_CHOOSE_ON = 2_000
# Some dimensions barely vary, and must not be blown up to the size of the others.
_VARIANCE_FLOOR = 0.25
# Where small data sets put the factor from scores to logits, over the root of the classes.
_USUAL_SHARPNESS, _SHARPNESS_SPREAD = 3.3, 0.3


@dataclass(frozen=True)
class Scaling:
    """Gives each dimension of a pooled layer the same say, and then each layer."""

    means: np.ndarray
    """[layers, width], as are the factors."""
    factors: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, layers: int) -> "Scaling":
        vectors = vectors.reshape(len(vectors), layers, -1)
        variances = vectors.var(0)
        floor = _VARIANCE_FLOOR * np.median(variances, 1, keepdims=True) + 1e-8
        return cls(vectors.mean(0), (variances + floor) ** -0.5)

    def __call__(self, vectors: tf.Tensor) -> tf.Tensor:
        """Points of length 1."""
        layers = (tf.reshape(vectors, [-1, *self.means.shape]) - self.means) * self.factors
        points = tf.math.l2_normalize(layers, 2) / math.sqrt(len(self.means))
        return tf.reshape(points, [-1, self.means.size])


class Head:
    def __init__(self, scaling: Scaling, ridge: Ridge, sharpness: float) -> None:
        self._scaling = scaling
        self.variables = {
            "points": tf.Variable(ridge.points, trainable=False),
            "weights": tf.Variable(ridge.weights * np.float32(sharpness), trainable=False),
        }
        self.left_out = ridge.left_out * sharpness
        """The logits of each training row, from a fit without its group."""

    def logits(self, vectors: tf.Tensor) -> tf.Tensor:
        alike = tf.matmul(self._scaling(vectors), self.variables["points"], transpose_b=True)
        return tf.matmul(tf.exp(alike - 1), self.variables["weights"])


@dataclass(frozen=True)
class Lessons:
    """What is known of the encoded rows."""

    labels: np.ndarray
    groups: np.ndarray
    fair: np.ndarray
    """The places of rows that are like new texts, and so may calibrate."""
    classes: int


def fit_head(vectors: np.ndarray, layers: int, lessons: Lessons) -> Head:
    scaling, labels, groups = Scaling.of(vectors, layers), lessons.labels, lessons.groups
    points = scaling(tf.constant(vectors)).numpy()
    targets = (labels[:, None] == np.arange(lessons.classes)) - 1 / lessons.classes
    targets, some = targets.astype(np.float32), slice(_ROWS_TO_CHOOSE_ON)
    tried = {p: fit_ridge(points[some], targets[some], groups[some], p) for p in _PENALTIES}
    penalty = min(tried, key=lambda p: _sharpened(tried[p].left_out, labels[some])[1])
    ridge = tried[penalty]
    if len(points) > _ROWS_TO_CHOOSE_ON:
        ridge = fit_ridge(points, targets, groups, penalty)
    return Head(scaling, ridge, _sharpened(ridge.left_out[lessons.fair], labels[lessons.fair])[0])


def _sharpened(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The likeliest factor from scores to logits, and how surprising the labels then are."""
    usual = _USUAL_SHARPNESS * math.sqrt(scores.shape[1])

    def surprise(change: float) -> float:
        logs = scipy.special.log_softmax(scores * (usual * math.exp(change)), 1)
        right = logs[np.arange(len(labels)), labels]
        return (change / _SHARPNESS_SPREAD) ** 2 / 2 - right.sum(dtype=np.float64)

    best = scipy.optimize.minimize_scalar(surprise, bounds=(-4, 2), options={"xatol": 1e-3})
    return usual * math.exp(best.x), best.fun
