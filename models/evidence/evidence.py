"""What an n-gram's counts say about the class of a text that holds it."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.models.evidence.features.counts import GramCounts
from reviewflow.models.evidence.lookup import UNSEEN, GramIndex
from reviewflow.models.evidence.rows import Rows
from reviewflow.tasks.task import Task

# How many imaginary texts, spread over the classes as real ones are, hold every n-gram.
_SMOOTHING = 2.0
_SUPPORT_UNIT = 5.0
_AT_ONCE = 40_000


@dataclass(frozen=True)
class Evidence:
    leaning: tf.Tensor
    """[..., score columns]: the log of how much likelier each class has become."""
    support: tf.Tensor
    """[...]: grows with the log of the number of texts behind it."""


def counts_without(
    counts: GramCounts, index: GramIndex, rows: Rows, left_out: np.ndarray
) -> np.ndarray:
    """[table rows, count columns]: Transform's counts, less those of some rows."""
    rest = np.pad(counts.counts, [(1, 0), (0, 0)])
    for chunk in rows.chunks(left_out, _AT_ONCE):
        found = index.find(rows.features(chunk))
        counted = rows.tally[chunk[found.texts.numpy()]].tocoo()
        np.subtract.at(rest, (found.rows.numpy()[counted.row], counted.col), 1)
    rest[UNSEEN] = 0
    return rest


def holders_of(counts: np.ndarray, task: Task) -> np.ndarray:
    """How many texts hold each n-gram."""
    return counts[:, -1] if task.tagged else counts.sum(1)


def evidence_table(counts: GramCounts, rows: Rows) -> np.ndarray:
    """For new texts: float16 [table rows, score columns + 1], the leaning and then the support."""
    parts, sizes = [], tf.constant(rows.totals(rows.labelled), tf.float32)
    for start in range(0, len(counts.keys), _AT_ONCE):
        evidence = _evidence(
            tf.constant(counts.counts[start:][:_AT_ONCE]), sizes, counts.least, rows.task
        )
        parts.append(np.c_[evidence.leaning, evidence.support].astype(np.float16))
    return np.concatenate([np.zeros((1, rows.task.score_columns + 1), np.float16), *parts])


class TrainingEvidence:
    """Evidence from the training rows alone, and for each of them as if it had not been counted.

    Read with a text's own label in them, the counts would give that label away, and the network
    would learn a trust that no new text deserves.
    """

    def __init__(self, counts: GramCounts, index: GramIndex, rows: Rows) -> None:
        self._gram_counts, self._index, self._least = counts, index, counts.least
        self._task = rows.task
        self._counts, self._sizes = (tf.Variable(v, trainable=False) for v in self._of(rows))

    def recount(self, rows: Rows) -> None:
        """For other training rows. What was traced stays valid."""
        for variable, value in zip((self._counts, self._sizes), self._of(rows), strict=True):
            variable.assign(value)

    def _of(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        others = np.setdiff1d(rows.labelled, rows.train)
        counts = counts_without(self._gram_counts, self._index, rows, others)
        return counts, rows.totals(rows.train).astype(np.float32)

    def without_own(self, rows: tf.Tensor, own: tf.Tensor) -> Evidence:
        """For table rows [..., n, order] of texts that add `own` [n, columns] to the counts."""
        own = own[:, None]
        counts = tf.nn.relu(tf.gather(self._counts, rows) - own)
        return _evidence(counts, self._sizes - own, self._least, self._task)


def _evidence(counts: tf.Tensor, sizes: tf.Tensor, least: int, task: Task) -> Evidence:
    if task.tagged:
        counts, texts = counts[..., :-1], counts[..., -1:]
        expected = _SMOOTHING * (sizes[..., :-1] + 1) / (sizes[..., -1:] + 2)
    else:
        texts = tf.reduce_sum(counts, -1, keepdims=True)
        expected = _SMOOTHING * (sizes + 1) / tf.reduce_sum(sizes + 1, -1, keepdims=True)
    # The table lacks an n-gram that too few texts hold, so too few others must also mean nothing.
    kept = tf.cast(texts >= least, tf.float32)
    gains = tf.math.log(1 + counts / expected)
    if task.score_columns == 1:
        leaning = gains[..., 1:] - gains[..., :1]
    else:
        leaning = gains - tf.math.log(1 + texts / _SMOOTHING)
    return Evidence(leaning * kept, (tf.math.log(1 + texts) * kept / _SUPPORT_UNIT)[..., 0])
