"""From an encoder's vectors to class scores, with no gradient step."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.special
import tensorflow as tf

from reviewflow.models.pretrained.ridge import Ridge, fit_ridge
from reviewflow.models.training.mixing import fit_mix
from reviewflow.models.training.truth import Truth
from reviewflow.tasks.ops import Array
from reviewflow.tasks.task import Task

_PENALTIES = (0.3, 0.03, 0.1, 1.0)
_ROWS_TO_CHOOSE_ON = 2_000
# Some dimensions barely vary, and must not be blown up to the size of the others.
_VARIANCE_FLOOR = 0.25
# Where small data sets put the factor from scores to logits, over the root of the classes.
_USUAL_SHARPNESS, _SHARPNESS_SPREAD = 3.3, 0.3
_USUAL_FOR_TAGS, _USUAL_FOR_SCALES = 2.0, 5.0
# The usual spread of a tag's scores, as a share of that of its flags.
_TAG_UNIT = 0.35
_ROWS_AT_ONCE = 1_000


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

    def __call__(self, vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Points of length 1, and how near each vector is to the middle of the training rows'."""
        layers = (tf.reshape(vectors, [-1, *self.means.shape]) - self.means) * self.factors
        points = tf.math.l2_normalize(layers, 2) / math.sqrt(len(self.means))
        centrality = -tf.math.log(tf.reduce_mean(tf.square(layers), [1, 2]) + 1e-6)
        return tf.reshape(points, [-1, self.means.size]), centrality


@dataclass(frozen=True)
class Link:
    """From the ridge's scores to logits."""

    sharpness: float
    bias: np.ndarray | float = 0.0
    squashed: bool = False
    """A tag's score is linear in its probability, and so has a longer tail than its log-odds."""

    def __call__(self, scores: Array, asinh: Callable[[Array], Array] = np.arcsinh) -> Array:
        return (asinh(scores) if self.squashed else scores) * self.sharpness + self.bias


class Head:
    def __init__(
        self, scaling: Scaling, ridge: Ridge, link: Link, groups: np.ndarray, centrality: np.ndarray
    ) -> None:
        self._scaling, self._ridge, self._link = scaling, ridge, link
        self._groups, self._centrality = groups, centrality
        self.variables = {
            "points": tf.Variable(ridge.points, trainable=False),
            "weights": tf.Variable(ridge.weights, trainable=False),
        }
        self.left_out = link(ridge.left_out)
        """The logits of each training row, from a fit without its group."""

    def read(self, vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The logits, and [n, 3] signs of familiarity: the best class's logit, the likeness of the
        nearest training row, and the vector's centrality."""
        points, centrality = self._scaling(vectors)
        alike = tf.matmul(points, self.variables["points"], transpose_b=True)
        logits = self._link(tf.matmul(tf.exp(alike - 1), self.variables["weights"]), tf.asinh)
        return logits, tf.stack([tf.reduce_max(logits, 1), tf.reduce_max(alike, 1), centrality], 1)

    def signs_of(self, rows: np.ndarray) -> np.ndarray:
        """Those of `read` for some training rows, had their groups been left out."""
        points, groups = self._ridge.points, self._groups
        nearest = [
            np.where(groups[part, None] == groups, 0, points[part] @ points.T).max(1)
            for part in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        ]
        return np.c_[self.left_out[rows].max(1), np.concatenate(nearest), self._centrality[rows]]


@dataclass(frozen=True)
class Lessons:
    """What is known of the encoded rows."""

    targets: np.ndarray
    groups: np.ndarray
    fair: np.ndarray
    """The places of rows that are like new texts, and so may calibrate."""
    task: Task

    def truth(self, rows: np.ndarray | slice) -> Truth:
        return Truth.of(self.task, self.targets[rows], self.targets)


def fit_head(vectors: np.ndarray, layers: int, lessons: Lessons) -> Head:
    scaling, groups, some = Scaling.of(vectors, layers), lessons.groups, slice(_ROWS_TO_CHOOSE_ON)
    points, centrality = (found.numpy() for found in scaling(tf.constant(vectors)))
    wanted = _wanted_scores(lessons.truth(slice(None)))
    tried = {p: fit_ridge(points[some], wanted[some], groups[some], p) for p in _PENALTIES}
    penalty = min(tried, key=lambda p: _link(tried[p].left_out, lessons.truth(some))[1])
    ridge = tried[penalty]
    if len(points) > _ROWS_TO_CHOOSE_ON:
        ridge = fit_ridge(points, wanted, groups, penalty)
    link, _ = _link(ridge.left_out[lessons.fair], lessons.truth(lessons.fair))
    return Head(scaling, ridge, link, groups, centrality)


def _wanted_scores(truth: Truth) -> np.ndarray:
    marks, shares, emphasis = truth.marks, truth.shares, truth.task.emphasis
    if truth.task.tagged:
        wanted = (marks - shares) / (_TAG_UNIT * np.sqrt(shares * (1 - shares)))
    else:
        wanted = marks - 1 / len(shares) if emphasis is None else (marks - shares) @ emphasis
    return wanted.astype(np.float32)


def _link(scores: np.ndarray, truth: Truth) -> tuple[Link, float]:
    """The likeliest, and how surprising the labels then are."""
    task = truth.task
    if not task.tagged and task.emphasis is None:
        sharpness, surprise = _sharpened(scores, truth.targets)
        return Link(sharpness), surprise
    usual = _USUAL_FOR_TAGS if task.tagged else _USUAL_FOR_SCALES
    plain = Link(1.0, squashed=task.tagged)
    prior = np.array([usual, 1.0]), np.array([usual / 2, 0.3])
    weights, bias = fit_mix([plain(scores)], truth, *prior)
    link = Link(float(weights[0]), bias.astype(np.float32), task.tagged)
    return link, task.surprise(link(scores), truth.marks).sum(dtype=np.float64)


def _sharpened(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The likeliest factor from scores to logits, and how surprising the labels then are."""
    usual = _USUAL_SHARPNESS * math.sqrt(scores.shape[1])

    def surprise(change: float) -> float:
        logs = scipy.special.log_softmax(scores * (usual * math.exp(change)), 1)
        right = logs[np.arange(len(labels)), labels]
        return (change / _SHARPNESS_SPREAD) ** 2 / 2 - right.sum(dtype=np.float64)

    best = scipy.optimize.minimize_scalar(surprise, bounds=(-4, 2), options={"xatol": 1e-3})
    return usual * math.exp(best.x), best.fun
