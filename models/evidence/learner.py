"""Gradient descent on one network, and its scores for rows that were counted."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from reviewflow.models.evidence.evidence import (
    Evidence,
    TrainingEvidence,
)
from reviewflow.models.evidence.job import EvidenceJob
from reviewflow.models.evidence.lookup import GramIndex
from reviewflow.models.evidence.network import Network, as_logits
from reviewflow.models.evidence.pieces import Pieces
from reviewflow.models.evidence.rows import Batch, Rows, batch_spec
from reviewflow.models.evidence.sizes import Sizes
from reviewflow.models.training.descent import Descent
from reviewflow.models.training.lanes import lanes_for
from reviewflow.transform.keys import IDS

_EVIDENCE_DROPOUT, _WORD_DROPOUT = 0.1, 0.3
# A fresh dropout mask for every token is slow to draw, so tokens pick among this many.
_MASKS = 4096
_WARM_UP_SHARE = 0.15
_POOLED_BATCHES = 16
_CELLS_SCORED_AT_ONCE = 500_000


class Learner:
    def __init__(
        self,
        network: Network,
        rows: Rows,
        index: GramIndex,
        evidence: TrainingEvidence,
        sizes: Sizes,
        job: EvidenceJob,
        *,
        seed: tuple[int, ...],
    ) -> None:
        self.network, self._rows, self._index, self._evidence = network, rows, index, evidence
        self._sizes, self._task, self._replicas = sizes, job.task, job.replicas
        self._random = np.random.default_rng(seed)
        is_word = np.arange(network.width) >= network.width - network.word_width
        rates = np.where(is_word, _WORD_DROPOUT, _EVIDENCE_DROPOUT)
        masks = (self._random.random((_MASKS, network.width)) >= rates) / (1 - rates)
        self._masks = tf.Variable(masks.astype(np.float32), trainable=False)

        self._weights = [v for v in network.variables.values() if v.trainable and v.shape[-1]]
        with job.replicas.scope():
            self._moments = [[tf.Variable(tf.zeros(v.shape)) for _ in "mv"] for v in self._weights]
        batch = batch_spec(rows.task)
        self._descent = Descent(
            self._measure,
            (batch, tf.TensorSpec([None, rows.classes])),
            self._weights,
            self._apply,
            job.replicas,
            lanes=lanes_for(sizes.batch_size),
            seed=int(self._random.integers(2**62)),
        )
        self._scores = tf.function(
            lambda batch: network.scores(*self.read(batch)), [batch], autograph=False
        )

    def restart(self, rows: Rows, weights: dict[str, np.ndarray]) -> None:
        """Begin a new fit, without tracing the step again."""
        self._rows = rows
        for name, variable in self.network.variables.items():
            variable.assign(weights[name])
        for moment in tf.nest.flatten(self._moments):
            moment.assign(np.zeros(moment.shape, np.float32))
        self._descent.restart()

    def epoch(
        self, rows: np.ndarray, targets: np.ndarray, number: int, epochs: int
    ) -> Iterator[tuple[float, float, float]]:
        """One of `epochs` passes. `targets` are the task's, or [rows, classes] probabilities.

        Yields each batch's loss and accuracy, and the share of the pass that is done.
        """

        def inputs_of(places: np.ndarray) -> tuple[Batch, np.ndarray]:
            wanted = targets[places]
            if wanted.ndim == 1:
                wanted = self._task.marks(wanted)
            return self._rows.batch(rows[places]), wanted.astype(np.float32)

        lengths = self._rows.ids.lengths[rows]
        batches, pieces = self._batches(lengths), lengths // self._sizes.piece_length + 1
        for step, places in enumerate(batches):
            done = (number + (step + 0.5) / len(batches)) / epochs
            rate = min(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))
            rate *= self._sizes.learning_rate
            loss, accuracy = self._descent.step(places, inputs_of, rate, pieces[places])
            yield loss, accuracy, (step + 1) / len(batches)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """[rows, score columns], with each text's own counts taken out."""
        by_length = np.argsort(self._rows.ids.lengths[rows], kind="stable")
        tokens = _CELLS_SCORED_AT_ONCE // max(self._rows.classes, 64)
        ends = np.cumsum([len(chunk) for chunk in self._rows.chunks(rows[by_length], tokens)])
        return self._replicas.scored(
            lambda places: self._scores(self._rows.batch(rows[places])),
            np.split(by_length, ends.astype(int))[:-1],
            self._task.score_columns,
        )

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

    def _measure(
        self, part: tuple[Batch, tf.Tensor], seed: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        batch, targets = part
        pieces, evidence, inputs = self.read(batch)
        drawn = tf.random.stateless_uniform(tf.shape(pieces.ids), seed, 0, _MASKS, tf.int32)
        inputs *= tf.gather(self._masks, drawn)
        logits = as_logits(self.network.scores(pieces, evidence, inputs))
        losses, correct = self._task.losses(targets, logits)
        return tf.reduce_mean(losses), tf.reduce_mean(correct)

    def _apply(self, gradients: list[tf.Tensor], steps: tf.Tensor, rate: tf.Tensor) -> None:
        """Adam as one op a weight: Keras's takes a dozen, and longer to trace than to run."""
        for weight, gradient, (mean, square) in zip(
            self._weights, self._replicas.summed(gradients), self._moments, strict=True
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
                grad=gradient,
            )
