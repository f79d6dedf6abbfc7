"""Finds a batch's n-grams in the table that Transform counted."""

import weakref
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.features import TOKENS
from reviewflow.models.evidence.features.grams import GramPlan, Grams, grams_of
from reviewflow.models.evidence.features.mapping import HASHES
from reviewflow.transform.preprocessing import Features

UNSEEN = 0  # the row, in every table, of an n-gram that was not kept


@dataclass(frozen=True)
class Found:
    """A batch's n-grams. A pair is a text and one distinct n-gram in it."""

    grams: Grams
    pair_of: tf.Tensor
    """For each occurrence in `grams`."""
    rows: tf.Tensor
    """For each pair, its row in the tables."""
    texts: tf.Tensor
    """For each pair."""
    repeats: tf.Tensor
    """For each pair, how often the n-gram occurs in the text."""


class GramIndex(tf.Module):
    def __init__(self, plan: GramPlan, keys: np.ndarray) -> None:
        super().__init__()
        self.order, self.spelling, self.size = plan.order, plan.spelling, len(keys) + 1
        self._table = tf.lookup.StaticHashTable(_FromVariable(keys), UNSEEN)
        # TensorFlow would keep the table until the process ends.
        handle = self._table.resource_handle
        weakref.finalize(self, _destroy, handle).atexit = False

    def find(self, features: Features, *, spelling: bool = True) -> Found:
        plan = GramPlan(self.order, self.spelling and spelling)
        grams = grams_of(plan, features[HASHES], features.get(TOKENS))
        rows = self._table.lookup(grams.keys)
        pairs, pair_of, repeats = tf.unique_with_counts(grams.texts * 2**32 + rows)
        texts = tf.bitwise.right_shift(pairs, 32)
        return Found(grams, pair_of, pairs & (2**32 - 1), texts, tf.cast(repeats, tf.float32))


class _FromVariable(tf.Module):
    """Fills a table from a variable. Stock initializers put the keys in the graph, or in a text
    file, and either is slow to load."""

    key_dtype = value_dtype = tf.int64
    _shared_name = ""

    def __init__(self, keys: np.ndarray) -> None:
        super().__init__()
        self.keys = tf.Variable(keys, trainable=False)

    def initialize(self, table: tf.lookup.StaticHashTable) -> tf.Operation:
        rows = tf.range(1, self.keys.shape[0] + 1, dtype=tf.int64)
        return tf.raw_ops.LookupTableImportV2(
            table_handle=table.resource_handle, keys=self.keys, values=rows
        )


def _destroy(handle: tf.Tensor) -> None:
    # The collector may call this during another model's trace, whose graph would take the op.
    with tf.__internal__.eager_context.eager_mode():
        tf.raw_ops.DestroyResourceOp(resource=handle)
