"""What an n-gram's counts say about the class of a text that holds it."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.transform.evidence.counts import GramCounts

# How many imaginary texts, spread over the classes as real ones are, hold every n-gram.
_SMOOTHING = 2.0
_ROWS_AT_ONCE = 50_000


def score_columns(classes: int) -> int:
    """Two classes need only one score: the second's, less the first's."""
    return 1 if classes == 2 else classes


@dataclass(frozen=True)
class Evidence:
    leaning: tf.Tensor
    """[..., score columns]: the log of how much likelier each class has become."""
    support: tf.Tensor
    """[...]: grows with the log of the number of texts behind it."""


class CountedEvidence:
    """Evidence for the texts that were counted, as if they had not been.

    Read with a text's own label in them, the counts would give that label away, and the network
    would learn a trust that no new text deserves.
    """

    def __init__(self, counts: GramCounts, class_sizes: np.ndarray) -> None:
        self._counts = tf.Variable(np.pad(counts.counts, [(1, 0), (0, 0)]), trainable=False)
        self._class_sizes, self._least = class_sizes.astype(np.float32), counts.least

    def without_own(self, rows: tf.Tensor, own: tf.Tensor) -> Evidence:
        """For table rows [..., n, order] of texts that added `own` [n, classes] to the counts."""
        own = own[:, None]
        return self._evidence(tf.nn.relu(tf.gather(self._counts, rows) - own), own)

    def table(self) -> np.ndarray:
        """For new texts: float16 [rows, score columns + 1], the leaning and then the support."""
        parts = []
        for start in range(0, self._counts.shape[0], _ROWS_AT_ONCE):
            evidence = self._evidence(self._counts[start : start + _ROWS_AT_ONCE], 0.0)
            parts.append(np.c_[evidence.leaning, evidence.support].astype(np.float16))
        return np.concatenate(parts)

    def _evidence(self, counts: tf.Tensor, own: tf.Tensor | float) -> Evidence:
        sizes = tf.constant(self._class_sizes + 1) - own
        expected = _SMOOTHING * sizes / tf.reduce_sum(sizes, -1, keepdims=True)
        texts = tf.reduce_sum(counts, -1, keepdims=True)
        # A new text finds nothing for an n-gram that too few others hold, so neither does this one.
        kept = tf.cast(texts >= self._least, tf.float32)
        gains = tf.math.log(1 + counts / expected)
        if len(self._class_sizes) == 2:
            leaning = gains[..., 1:] - gains[..., :1]
        else:
            leaning = gains - tf.math.log(1 + texts / _SMOOTHING)
        return Evidence(leaning * kept, (tf.math.log(1 + texts) * kept / 5)[..., 0])
