"""The transformed rows that the default model learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse
import tensorflow as tf

from reviewflow.features import TOKENS, TRAIN, UNLABELLED, VALIDATION
from reviewflow.models.evidence.features.mapping import FINGERPRINT, HASHES, SPACED
from reviewflow.models.evidence.features.tokens import split_tokens
from reviewflow.models.training.data import Ragged, read_feature
from reviewflow.transform.keys import CLASS_INDEX, IDS
from reviewflow.transform.preprocessing import Features


class Batch(NamedTuple):
    """Some rows, as arrays that a traced function takes."""

    hashes: np.ndarray
    ids: np.ndarray
    lengths: np.ndarray
    own: np.ndarray
    """[n, classes]: what each text itself adds to the training rows' counts of its n-grams."""

    def features(self) -> Features:
        hashes = tf.RaggedTensor.from_row_lengths(
            tf.cast(self.hashes, tf.int64), self.lengths, validate=False
        )
        return {HASHES: hashes, IDS: hashes.with_values(tf.cast(self.ids, tf.int64))}


def batch_spec(classes: int) -> Batch:
    tokens = tf.TensorSpec([None], tf.int32)
    return Batch(tokens, tokens, tf.TensorSpec([None], tf.int64), tf.TensorSpec([None, classes]))


@dataclass(frozen=True)
class Rows:
    """Training rows, then validation rows, then unlabelled ones."""

    hashes: Ragged
    ids: Ragged
    spaced: np.ndarray | None
    """Only where spelling is counted."""
    labels: np.ndarray
    copy_of: np.ndarray
    """For each row, its number among the distinct texts."""
    classes: int
    train: np.ndarray
    """Row numbers. Of the copies of a text with one label, only the first is listed."""
    validation: np.ndarray
    """All of them, in order."""
    unlabelled: np.ndarray
    labelled: np.ndarray
    """The rows that Transform counted, in order."""

    @classmethod
    def read(cls, examples: str, classes: int, *, spelling: bool) -> "Rows":
        splits = [TRAIN, VALIDATION, UNLABELLED]
        by_split = [read_feature(examples, [s], CLASS_INDEX, np.int64).values for s in splits]
        labels = np.concatenate(by_split)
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
            labels=labels,
            copy_of=copy_of,
            classes=classes,
            train=train,
            validation=validation,
            unlabelled=unlabelled,
            labelled=_first_copies(np.r_[train, validation], copy_of, labels),
        )

    def holding_out(self, held: np.ndarray) -> "Rows":
        """These rows, with `held` to validate and all the other labelled texts to train on."""
        is_held = np.isin(self.copy_of[self.labelled], self.copy_of[held])
        return replace(self, train=self.labelled[~is_held], validation=held)

    @cached_property
    def counted_as(self) -> scipy.sparse.csr_array:
        """[distinct texts, classes]: 1 for each label that a training copy of the text carries."""
        places = self.copy_of[self.train], self.labels[self.train]
        return scipy.sparse.csr_array(
            (np.ones(len(self.train), np.float32), places),
            shape=(self.copy_of.max() + 1, self.classes),
        )

    def class_sizes(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels[rows], minlength=self.classes)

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


def _first_copies(rows: np.ndarray, copy_of: np.ndarray, labels: np.ndarray) -> np.ndarray:
    _, first = np.unique(copy_of[rows] * (labels.max() + 1) + labels[rows], return_index=True)
    return rows[np.sort(first)]
