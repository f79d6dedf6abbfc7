"""The transformed rows that the default model learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import tensorflow as tf

from reviewflow.features import TOKENS, TRAIN, TYPICAL, UNLABELLED, VALIDATION
from reviewflow.models.evidence.features.counts import columns_of, count_columns
from reviewflow.models.evidence.features.mapping import FINGERPRINT, HASHES, SPACED
from reviewflow.models.evidence.features.tokens import split_tokens
from reviewflow.models.training.data import Ragged, read_feature
from reviewflow.models.training.truth import Truth, read_labels
from reviewflow.tasks.task import Task
from reviewflow.transform.keys import IDS
from reviewflow.transform.preprocessing import Features


class Batch(NamedTuple):
    """Some rows, as arrays that a traced function takes."""

    hashes: np.ndarray
    ids: np.ndarray
    lengths: np.ndarray
    own: np.ndarray
    """[n, count columns]: what each text adds to the training rows' counts of its n-grams."""

    def features(self) -> Features:
        hashes = tf.RaggedTensor.from_row_lengths(
            tf.cast(self.hashes, tf.int64), self.lengths, validate=False
        )
        return {HASHES: hashes, IDS: hashes.with_values(tf.cast(self.ids, tf.int64))}


def batch_spec(task: Task) -> Batch:
    tokens = tf.TensorSpec([None], tf.int32)
    own = tf.TensorSpec([None, count_columns(task)])
    return Batch(tokens, tokens, tf.TensorSpec([None], tf.int64), own)


@dataclass(frozen=True)
class Rows:
    """Training rows, then validation rows, then unlabelled ones."""

    hashes: Ragged
    ids: Ragged
    spaced: np.ndarray | None
    """Only where spelling is counted."""
    labels: np.ndarray
    """As the task's targets."""
    tally: scipy.sparse.csr_array
    """[rows, count columns]: 1 where the row is counted."""
    copy_of: np.ndarray
    """For each row, its number among the distinct texts."""
    task: Task
    train: np.ndarray
    """Row numbers. Of the copies of a text with one label, only the first is listed."""
    validation: np.ndarray
    """All of them, in order."""
    unlabelled: np.ndarray
    labelled: np.ndarray
    """The rows that Transform counted, in order."""
    typical: np.ndarray
    """For each row, whether it is like the texts to come, and so may calibrate."""

    @classmethod
    def read(cls, examples: str, task: Task, *, spelling: bool) -> "Rows":
        splits = [TRAIN, VALIDATION, UNLABELLED]
        by_split = [read_labels(examples, [split]) for split in splits]
        labels, names = pd.factorize(np.array([*chain(*by_split)], object))
        train, validation, unlabelled = np.split(
            np.arange(len(labels)), np.cumsum([len(part) for part in by_split[:2]])
        )
        fingerprints = read_feature(examples, splits, FINGERPRINT, np.int64).values
        _, copy_of = np.unique(fingerprints, return_inverse=True)
        train = _first_copies(train, copy_of, labels)
        return cls(
            hashes=read_feature(examples, splits, HASHES, np.int32),
            ids=read_feature(examples, splits, IDS, np.int32),
            spaced=read_feature(examples, splits, SPACED, object).values if spelling else None,
            labels=task.encode(names)[labels],
            tally=_tally(names, task)[labels],
            copy_of=copy_of,
            task=task,
            train=train,
            validation=validation,
            unlabelled=unlabelled,
            labelled=_first_copies(np.r_[train, validation], copy_of, labels),
            typical=read_feature(examples, splits, TYPICAL, np.int64).values == 1,
        )

    def holding_out(self, held: np.ndarray) -> "Rows":
        """These rows, with `held` to validate and all the other labelled texts to train on."""
        is_held = np.isin(self.copy_of[self.labelled], self.copy_of[held])
        return replace(self, train=self.labelled[~is_held], validation=held)

    @cached_property
    def counted_as(self) -> scipy.sparse.csr_array:
        """[distinct texts, count columns]: what the training copies of each text add to them."""
        places = self.copy_of[self.train], np.arange(len(self.train))
        copies = scipy.sparse.csr_array(
            (np.ones(len(self.train), np.float32), places),
            shape=(self.copy_of.max() + 1, len(self.train)),
        )
        return copies @ self.tally[self.train]

    @property
    def classes(self) -> int:
        return len(self.task.classes)

    def totals(self, rows: np.ndarray) -> np.ndarray:
        """How many of the rows count in each column."""
        return self.tally[rows].sum(0)

    def truth(self, rows: np.ndarray) -> Truth:
        return Truth.of(self.task, self.labels[rows], self.labels[self.labelled])

    def batch(self, rows: np.ndarray) -> Batch:
        hashes = self.hashes.take(rows)
        own = self.counted_as[self.copy_of[rows]].toarray()
        return Batch(hashes.values, self.ids.take(rows).values, hashes.lengths, own)

    def features(self, rows: np.ndarray) -> Features:
        """What `preprocessing_fn` gives for these rows, as far as the model reads it."""
        features = self.batch(rows).features()
        if self.spaced is not None:
            features[TOKENS] = split_tokens(tf.constant(self.spaced[rows], tf.string))
        return features

    def chunks(self, rows: np.ndarray, tokens: int) -> list[np.ndarray]:
        """`rows` in order, in runs of about this many tokens."""
        filled = np.cumsum(self.ids.lengths[rows] + 1) // tokens
        return np.split(rows, np.flatnonzero(np.diff(filled)) + 1) if len(rows) else []


def _tally(labels: np.ndarray, task: Task) -> scipy.sparse.csr_array:
    columns = list(map(columns_of(task), labels))
    flat, ends = np.array([*chain(*columns)], int), np.cumsum([0, *map(len, columns)])
    shape = len(labels), count_columns(task)
    return scipy.sparse.csr_array((np.ones(len(flat), np.float32), flat, ends), shape)


def _first_copies(rows: np.ndarray, copy_of: np.ndarray, labels: np.ndarray) -> np.ndarray:
    _, first = np.unique(copy_of[rows] * (labels.max() + 1) + labels[rows], return_index=True)
    return rows[np.sort(first)]
