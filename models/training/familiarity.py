"""How much a text is like those that a model learned from, from several signs of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.tasks.abstention import NOTHING_KNOWN
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.task import Task

# In standard deviations, so that no one sign decides alone.
_FARTHEST = 4.0
_FEWEST_ROWS = 5
_SHORT_SHARE = 0.02


def narrowness(task: Task) -> float:
    """From 0, where every text has some class, to 1, where a text may well fit none of many.

    Only then does a low score for the best class say that the text is foreign, and not just hard.
    """
    if task.tagged or isinstance(task, Scale):
        return 0.0
    return min(math.log10(len(task.classes) / 2), 1.0)


@dataclass(frozen=True)
class Fullness:
    """From 0 to 1: how near a text comes to the length of the shortest training texts.

    A remark is far from every long review, whatever its topic, and its few words are a noisy
    sample. So the shorter it is, the less its signs count.
    """

    tokens: float

    @classmethod
    def of(cls, lengths: np.ndarray) -> "Fullness":
        return cls(max(float(np.quantile(lengths, _SHORT_SHARE)), 1.0))

    def __call__(self, lengths: tf.Tensor | np.ndarray) -> tf.Tensor:
        return tf.minimum(tf.cast(lengths, tf.float32) / self.tokens, 1.0)


@dataclass(frozen=True)
class Signs:
    """Weighs signs into one number, which is about 0 for an ordinary text and lower for others."""

    means: np.ndarray
    spreads: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, held_out: np.ndarray, importance: Sequence[float]) -> "Signs":
        """From [rows, signs]."""
        weights = np.array(importance, np.float32)
        if len(held_out) < _FEWEST_ROWS:
            return cls(weights * 0, weights * 0 + 1, weights * 0)
        means, spreads = held_out.mean(0), held_out.std(0) + 1e-3
        return cls(means.astype("f4"), spreads.astype("f4"), weights / np.linalg.norm(weights))

    def __call__(self, signs: tf.Tensor | np.ndarray, trust: tf.Tensor | float = 1.0) -> tf.Tensor:
        offsets = (tf.cast(signs, tf.float32) - self.means) / (self.spreads * _FARTHEST)
        return tf.reduce_sum(tf.tanh(offsets * trust) * (self.weights * _FARTHEST), 1)


def unless_nothing_known(familiarity: tf.Tensor, known: tf.Tensor | np.ndarray) -> tf.Tensor:
    return tf.where(known > 0, familiarity, NOTHING_KNOWN)
