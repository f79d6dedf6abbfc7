"""Texts cut into short pieces that the LSTM reads side by side: few steps, and little padding."""

import tensorflow as tf

from reviewflow.models.evidence.features.grams import text_of_each
from reviewflow.models.evidence.lookup import Found

_NEAR_AN_END = 30.0  # tokens


class Pieces:
    """Lays a batch's tokens out as [steps, pieces]. Every text has at least one piece."""

    def __init__(self, ids: tf.RaggedTensor, found: Found, order: int, longest: int) -> None:
        lengths = ids.row_lengths()
        self.count = tf.size(lengths, tf.int64)
        numbers = tf.ragged.range(tf.maximum((lengths + longest - 1) // longest, 1))
        self.texts = text_of_each(numbers)
        steps = tf.clip_by_value(tf.reduce_max(lengths), 1, longest)
        places = numbers.values * longest + tf.range(steps)[:, None]
        whole = tf.gather(lengths, self.texts)
        is_token = places < whole
        self.mask = tf.cast(is_token, tf.float32)[..., None]
        self.lengths = tf.clip_by_value(whole - numbers.values * longest, 0, longest)
        self.root_lengths = tf.sqrt(tf.cast(tf.maximum(lengths, 1), tf.float32))[:, None]

        starts = tf.gather(ids.row_splits, self.texts)
        self._tokens = (starts + places + 1) * tf.cast(is_token, tf.int64)
        self.ids = self.lay_out(ids.values)
        tokens = tf.size(ids.values)
        pairs = tf.transpose(tf.reshape(found.pair_of[: order * tokens], [order, tokens]))
        self.rows = self.lay_out(tf.gather(found.rows, pairs))
        # The occurrences of an n-gram in a text share one vote.
        self.shares = self.lay_out(1 / tf.gather(found.repeats, pairs))

        done, whole = tf.cast(places, tf.float32), tf.cast(tf.maximum(whole, 1), tf.float32)
        to_end = tf.abs(whole - done)
        self.positions = tf.stack(
            [done / whole, tf.exp(done / -_NEAR_AN_END), tf.exp(to_end / -_NEAR_AN_END)], -1
        )

    def lay_out(self, values: tf.Tensor) -> tf.Tensor:
        """[tokens, ...] as [steps, pieces, ...], with zeros for padding."""
        padding = tf.zeros([1, *values.shape[1:]], values.dtype)
        return tf.gather(tf.concat([padding, values], 0), self._tokens)

    def sum(self, values: tf.Tensor) -> tf.Tensor:
        """[steps, pieces, width] as [texts, width]. Padding must hold zeros."""
        return tf.math.unsorted_segment_sum(tf.reduce_sum(values, 0), self.texts, self.count)

    def max(self, values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_max(tf.reduce_max(values, 0), self.texts, self.count)
