"""Gradient descent on one network, and its scores for rows that were counted."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from reviewflow.components.trainer.evidence.evidence import Evidence, TrainingEvidence
from reviewflow.components.trainer.evidence.lookup import GramIndex
from reviewflow.components.trainer.evidence.network import Network, as_logits
from reviewflow.components.trainer.evidence.pieces import Pieces
from reviewflow.components.trainer.evidence.rows import Batch, Rows, batch_spec
from reviewflow.components.trainer.evidence.sizes import Sizes
from reviewflow.transform.keys import IDS

_EVIDENCE_DROPOUT, _WORD_DROPOUT = 0.1, 0.3
# A fresh dropout mask for every token is slow to draw, so tokens pick among this many.
_MASKS = 4096
_WARM_UP_SHARE = 0.15
_POOLED_BATCHES = 16
_CELLS_SCORED_AT_ONCE = 1_000_000


class Learner:
    def __init__(
        self,
        network: Network,
        rows: Rows,
        index: GramIndex,
        evidence: TrainingEvidence,
        sizes: Sizes,
        *,
        seed: tuple[int, ...],
    ) -> None:
        self.network, self._rows, self._index, self._evidence = network, rows, index, evidence
        self._sizes = sizes
        self._random = np.random.default_rng(seed)
        is_word = np.arange(network.width) >= network.width - network.word_width
        rates = np.where(is_word, _WORD_DROPOUT, _EVIDENCE_DROPOUT)
        masks = (self._random.random((_MASKS, network.width)) >= rates) / (1 - rates)
        self._masks = tf.Variable(masks.astype(np.float32), trainable=False)

        self._weights = [v for v in network.variables.values() if v.trainable and v.shape[-1]]
        self._moments = [[tf.Variable(tf.zeros_like(v)) for _ in "mv"] for v in self._weights]
        self._steps = tf.Variable(0.0)
        batch, targets = batch_spec(rows.classes), tf.TensorSpec([None, rows.classes])
        self._step = tf.function(
            self._descend,
            [batch, targets, tf.TensorSpec([]), tf.TensorSpec([2], tf.int64)],
            autograph=False,
        )
        self._scores = tf.function(
            lambda batch: network.scores(*self.read(batch)), [batch], autograph=False
        )

    def epoch(
        self, rows: np.ndarray, targets: np.ndarray, number: int, epochs: int
    ) -> Iterator[tuple[float, float, float]]:
        """One of `epochs` passes. `targets` are class indices, or [rows, classes] probabilities.

        Yields each batch's loss and accuracy, and the share of the pass that is done.
        """
        batches = self._batches(self._rows.ids.lengths[rows])
        for step, places in enumerate(batches):
            done = (number + (step + 0.5) / len(batches)) / epochs
            rate = min(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))
            wanted = targets[places]
            if wanted.ndim == 1:
                wanted = wanted[:, None] == np.arange(self._rows.classes)
            loss, accuracy = self._step(
                self._rows.batch(rows[places]),
                wanted.astype(np.float32),
                np.float32(rate * self._sizes.learning_rate),
                self._random.integers(2**62, size=2),
            ).numpy()
            yield float(loss), float(accuracy), (step + 1) / len(batches)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """[rows, score columns], with each text's own counts taken out."""
        by_length = np.argsort(self._rows.ids.lengths[rows], kind="stable")
        tokens = _CELLS_SCORED_AT_ONCE // max(self._rows.classes, 64)
        chunks = self._rows.chunks(rows[by_length], tokens) or [rows]
        scores = np.concatenate([self._scores(self._rows.batch(chunk)) for chunk in chunks])
        return scores[np.argsort(by_length)]

    def read(self, batch: Batch) -> tuple[Pieces, Evidence, tf.Tensor]:
        """All that the network is given of a batch."""
        features, network = batch.features(), self.network
        found = self._index.find(features, spelling=False)
        pieces = Pieces(features[IDS], found, network.order, network.piece_length)
        evidence = self._evidence.without_own(pieces.rows, tf.gather(batch.own, pieces.texts))
        return pieces, evidence, network.inputs(pieces, evidence, network.vectors_of(pieces.ids))

    def _batches(self, lengths: np.ndarray) -> list[np.ndarray]:
        size, order = self._sizes.batch_size, self._random.permutation(len(lengths))
        if self._sizes.short_texts:
            # Most are one piece, which is padded to the longest in its batch.
            pools = np.arange(len(order)) // (size * _POOLED_BATCHES)
            order = order[np.lexsort((lengths[order], pools))]
        batches = np.array_split(order, max(len(order) // size, 1))
        return [batches[number] for number in self._random.permutation(len(batches))]

    def _descend(
        self, batch: Batch, targets: tf.Tensor, rate: tf.Tensor, seed: tf.Tensor
    ) -> tf.Tensor:
        with tf.GradientTape() as tape:
            pieces, evidence, inputs = self.read(batch)
            drawn = tf.random.stateless_uniform(tf.shape(pieces.ids), seed, 0, _MASKS, tf.int32)
            inputs *= tf.gather(self._masks, drawn)
            logits = as_logits(self.network.scores(pieces, evidence, inputs))
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))
        self._apply(tape.gradient(loss, self._weights), rate)
        correct = tf.argmax(logits, 1) == tf.argmax(targets, 1)
        return tf.stack([loss, tf.reduce_mean(tf.cast(correct, tf.float32))])

    def _apply(self, gradients: list[tf.Tensor], rate: tf.Tensor) -> None:
        """Adam as one op a weight: Keras's takes a dozen, and longer to trace than to run."""
        steps = self._steps.assign_add(1.0)
        for weight, gradient, (mean, square) in zip(
            self._weights, gradients, self._moments, strict=True
        ):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                beta1_power=0.9**steps,
                beta2_power=0.99**steps,
                lr=rate,
                beta1=0.9,
                beta2=0.99,
                epsilon=1e-8,
                grad=tf.convert_to_tensor(gradient),
            )
