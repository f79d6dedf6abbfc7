"""Steps of gradient descent on a classic network, and its predictions."""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from reviewflow.models.classic.encoders import Recurrent
from reviewflow.models.classic.network import ClassicNetwork
from reviewflow.models.classic.settings import ClassicTraining
from reviewflow.models.training.data import Ragged
from reviewflow.models.training.descent import Descent
from reviewflow.models.training.lanes import lanes_for
from reviewflow.models.training.replicas import Replicas
from reviewflow.tasks.task import Task

_IDS, _INTEGERS = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.int64)
_PREDICTION_ROWS = 256
# Rows are sorted by length within pools of this many batches: little padding, yet batches that
# differ from one epoch to the next.
_POOLED_BATCHES = 32


class ClassicLearner:
    def __init__(
        self,
        network: ClassicNetwork,
        task: Task,
        training: ClassicTraining,
        class_weights: np.ndarray,
        batch_size: int,
        replicas: Replicas,
    ) -> None:
        self._network, self._class_weights = network, class_weights.astype(np.float32)
        rate = {"learning_rate": training.learning_rate} if training.learning_rate else {}
        self._task, self._batch_size, self._replicas = task, batch_size, replicas
        with replicas.scope():
            chosen = {"class_name": training.optimizer, "config": rate}
            self._optimizer = keras.optimizers.get(chosen)
            self._optimizer.build(network.trainable_variables)
        self._fresh_optimizer = [variable.numpy() for variable in self._optimizer.variables]
        self._random = np.random.default_rng(training.seed)
        # Other encoders are a few large products, which TensorFlow shares out well by itself.
        lanes = 1
        if isinstance(network.encoder, Recurrent):
            # Without a mask, a thin batch gains more from a compiled gradient, which lanes forgo.
            lanes = lanes_for(batch_size) if network.model.mask else lanes_for(batch_size, 32)
            network.encoder.compiles_gradient = lanes == 1 and not network.model.mask
        self._descent = Descent(
            self._measure,
            (_IDS, _INTEGERS, tf.TensorSpec([None, len(task.classes)]), tf.TensorSpec([None])),
            network.trainable_variables,
            # Keras adds up the replicas' gradients, and has its own count and rate.
            lambda gradients, steps, rate: self._optimizer.apply(gradients),
            replicas,
            lanes=lanes,
            seed=training.seed,
        )
        self._logits = tf.function(
            lambda ids, lengths: network.logits(_ragged(ids, lengths)),
            [_IDS, _INTEGERS],
            autograph=False,
        )

    def epoch(self, texts: Ragged, labels: np.ndarray) -> Iterator[tuple[float, float]]:
        """Take a step on each batch, in a new order. Yields the batch's loss and accuracy."""

        def inputs_of(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            part, marks = texts.take(rows), self._task.marks(labels[rows])
            return part.values, part.lengths, marks.astype(np.float32), self.weights_of(marks)

        for batch in self._batches(texts.lengths, self._batch_size):
            yield self._descent.step(batch, inputs_of)

    def weights_of(self, marks: np.ndarray) -> np.ndarray:
        """Each row's: the mean of its classes'."""
        counts = marks.sum(1, dtype=np.float32)
        return np.where(counts > 0, marks @ self._class_weights / np.maximum(counts, 1), counts + 1)

    def forget(self) -> None:
        """Drop what the optimizer has gathered, without tracing the step again."""
        self._optimizer.set_weights(self._fresh_optimizer)

    def logits(self, texts: Ragged) -> np.ndarray:
        """[rows, classes]"""

        def score(rows: np.ndarray) -> tf.Tensor:
            batch = texts.take(rows)
            return self._logits(batch.values, batch.lengths)

        chunks = _chunks(np.argsort(texts.lengths, kind="stable"), _PREDICTION_ROWS)
        return self._replicas.scored(score, chunks, len(self._class_weights))

    def _batches(self, lengths: np.ndarray, size: int) -> list[np.ndarray]:
        order = self._random.permutation(len(lengths))
        model = self._network.model
        if not (model.encoder == "recurrent" and model.mask):
            return _chunks(order, size)
        batches = [
            batch
            for pool in _chunks(order, size * _POOLED_BATCHES)
            for batch in _chunks(pool[np.argsort(lengths[pool], kind="stable")], size)
        ]
        return [batches[number] for number in self._random.permutation(len(batches))]

    def _measure(
        self, inputs: tuple[tf.Tensor, ...], seed: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        ids, lengths, marks, weights = inputs
        logits = self._network.logits(_ragged(ids, lengths), seed=seed)
        losses, correct = self._task.losses(marks, logits)
        loss = tf.reduce_mean(losses * weights)
        return loss + self._network.penalty(), tf.reduce_mean(correct)


def _ragged(ids: tf.Tensor, lengths: tf.Tensor) -> tf.RaggedTensor:
    return tf.RaggedTensor.from_row_lengths(tf.cast(ids, tf.int64), lengths, validate=False)


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
