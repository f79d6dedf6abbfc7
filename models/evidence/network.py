"""The LSTM, which reads each token's evidence, place and word vector."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from reviewflow.models.evidence.evidence import Evidence
from reviewflow.models.evidence.pieces import Pieces
from reviewflow.models.evidence.sizes import Sizes
from reviewflow.models.training.lstm import FusedLSTM
from reviewflow.models.training.truth import Truth
from reviewflow.transform.keys import UNKNOWN_ID

_PROJECTED_WIDTH = 8
# Each word is seen in few steps, so its vector must move faster than the other weights.
_WORD_RATE = 3.0


class Network:
    """Scores come from the pooled states, and from the evidence itself as far as the state at each
    token trusts it. The trust is the same for every class, so rare ones gain from common ones."""

    def __init__(
        self,
        vectors: np.ndarray,
        training: Truth,
        order: int,
        sizes: Sizes,
        *,
        bidirectional: bool,
    ) -> None:
        self.order, self.piece_length, self.word_width = order, sizes.piece_length, vectors.shape[1]
        self._columns = columns = training.task.score_columns
        self._emphasis = training.task.emphasis
        self._words = len(vectors)
        self._learned_width = min(sizes.learned_width, self.word_width - 1)
        self.width = self.word_width + 3 + 3 * order + (_PROJECTED_WIDTH if columns > 1 else 0)
        directions = ["forward", "backward"] if bidirectional else ["forward"]
        states = sizes.units * len(directions)

        self._lstms = [FusedLSTM(sizes.units) for _ in directions]
        self.variables: dict[str, tf.Variable] = {}
        for direction, lstm in zip(directions, self._lstms, strict=True):
            lstm.build((None, None, self.width + self.width % 2))
            self.variables |= {f"{direction}_{w.name}": w.value for w in lstm.weights}
            # No head start for the forget gate: pooling does the remembering.
            lstm.bias.assign(lstm.bias * 0)
        odds = training.task.logits(training.shares)
        learned, fixed = self._parts_of(vectors)
        self._add("learned_vectors", learned)
        self._add("fixed_vectors", fixed, trainable=False)
        self._add("gates", _random(states, 2 * order + 1, 0.1))
        self._add("gate_bias", np.zeros(2 * order + 1))
        self._add("output", _random(3 * states, columns, 0.3))
        self._add("output_bias", odds if columns > 1 else np.diff(odds))
        if columns > 1:
            self._add("projection", _random(order * columns, _PROJECTED_WIDTH, 1.0))

    @property
    def word_vectors(self) -> np.ndarray:
        return whole_vectors(self.weights)

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return {name: variable.numpy() for name, variable in self.variables.items()}

    def set_word_vectors(self, vectors: np.ndarray) -> None:
        learned, fixed = self._parts_of(vectors)
        self.variables["learned_vectors"].assign(learned)
        self.variables["fixed_vectors"].assign(fixed)

    def vectors_of(self, ids: tf.Tensor) -> tf.Tensor:
        ids = tf.where(ids < self._words, ids, UNKNOWN_ID)
        learned = tf.gather(self.variables["learned_vectors"], ids) * _WORD_RATE
        return tf.concat([learned, tf.gather(self.variables["fixed_vectors"], ids)], -1)

    def inputs(self, pieces: Pieces, evidence: Evidence, vectors: tf.Tensor) -> tf.Tensor:
        """[steps, pieces, width], the word vectors last."""
        leaning = evidence.leaning
        if self._columns == 1:
            parts = [leaning[..., 0], leaning[..., 0] * pieces.shares]
        else:
            flat = tf.reshape(leaning, [*_grid(leaning), self.order * self._columns])
            projected = _dense(flat, self.variables["projection"])
            known = tf.sign(evidence.support)
            parts = [projected, tf.reduce_max(leaning, -1) / 3, pieces.shares * known]
        return tf.concat([*parts, evidence.support, pieces.positions, vectors], -1)

    def scores(self, pieces: Pieces, evidence: Evidence, inputs: tf.Tensor) -> tf.Tensor:
        """[texts, score columns]"""
        states = self._states(pieces, inputs) * pieces.mask
        gates = _dense(states, self.variables["gates"]) + self.variables["gate_bias"]
        base, repeated, salience = tf.split(gates, [self.order, self.order, 1], -1)

        attention = tf.exp(tf.minimum(salience, 30.0)) * pieces.mask
        pooled = [
            pieces.max(states + (pieces.mask - 1)),
            pieces.sum(states) / pieces.root_lengths,
            pieces.sum(states * attention) * (2 / (pieces.sum(attention) + 1e-6)),
        ]
        trust = tf.sigmoid(base - 1 + repeated * (1 - pieces.shares))
        trusted = tf.reduce_sum(evidence.leaning * trust[..., None], 2)
        learned = tf.concat(pooled, 1) @ self.variables["output"]
        bias, read = self.variables["output_bias"], pieces.sum(trusted) / pieces.root_lengths
        if self._emphasis is None:
            return learned + bias + read
        return (learned + read) @ self._emphasis + bias

    def _states(self, pieces: Pieces, inputs: tf.Tensor) -> tf.Tensor:
        def reverse(sequences: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(sequences, pieces.lengths, seq_axis=0, batch_axis=1)

        if self.width % 2:  # the op would log a warning for every batch of odd size
            inputs = tf.pad(inputs, [[0, 0], [0, 0], [0, 1]])
        forward, *backward = self._lstms
        states = [forward(inputs), *(reverse(lstm(reverse(inputs))) for lstm in backward)]
        return tf.concat(states, -1)

    def _parts_of(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return vectors[:, : self._learned_width] / _WORD_RATE, vectors[:, self._learned_width :]

    def _add(self, name: str, value: np.ndarray, *, trainable: bool = True) -> None:
        self.variables[name] = tf.Variable(np.asarray(value, np.float32), trainable=trainable)


def whole_vectors(values: Mapping[str, Any]) -> np.ndarray:
    """The word vectors among the values of a network's variables."""
    return np.c_[values["learned_vectors"] * _WORD_RATE, values["fixed_vectors"]]


def as_logits(scores: tf.Tensor) -> tf.Tensor:
    """[n, score columns] as [n, classes]."""
    return scores * [-0.5, 0.5] if scores.shape[1] == 1 else scores


def _random(inputs: int, outputs: int, scale: float) -> np.ndarray:
    return np.asarray(keras.initializers.LecunUniform()((inputs, outputs))) * scale


def _grid(values: tf.Tensor) -> list[tf.Tensor]:
    return tf.unstack(tf.shape(values)[:2], 2)


def _dense(values: tf.Tensor, weights: tf.Variable) -> tf.Tensor:
    rows = tf.reshape(values, [-1, weights.shape[0]]) @ weights
    return tf.reshape(rows, [*_grid(values), weights.shape[1]])
