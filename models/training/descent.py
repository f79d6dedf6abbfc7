"""A step of gradient descent whose batch is dealt out to replicas, or else to this CPU's cores.

The batch keeps its size, so the steps are those of one device, up to dropout and rounding.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from reviewflow.models.training.lanes import Lanes
from reviewflow.models.training.replicas import Replicas

# Takes a part's inputs and a seed for its dropout. Gives its mean loss and accuracy.
Measure = Callable[[Any, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]
# Takes a replica's gradients, the number of the step from 1, and the learning rate.
Update = Callable[[list[tf.Tensor], tf.Tensor, tf.Tensor], None]

_NUMBER, _SEED = tf.TensorSpec([]), tf.TensorSpec([2], tf.int64)


class Descent:
    def __init__(
        self,
        measure: Measure,
        inputs_spec: Any,
        weights: Sequence[Any],
        update: Update,
        replicas: Replicas,
        *,
        lanes: int,
        seed: int,
    ) -> None:
        self._measure, self._weights, self._update = measure, weights, update
        self._seed, self._steps = seed, 0
        self._count, self._own = replicas.count, replicas.own
        signature = [inputs_spec, _SEED, _NUMBER]
        self._lanes = None
        if lanes > 1 and not replicas.is_distributed:
            self._count, self._own = lanes, range(lanes)
            self._lanes = Lanes(self._gradients, signature, lanes)
            self._finish = tf.function(self._join_and_update, autograph=False)
        else:
            self._whole = replicas.compile(self._descend, [*signature, _NUMBER, _NUMBER])

    def restart(self) -> None:
        self._steps = 0

    def step(
        self,
        batch: np.ndarray,
        inputs_of: Callable[[np.ndarray], Any],
        rate: float = 0.0,
        costs: np.ndarray | None = None,
    ) -> tuple[float, float]:
        """The batch's loss and accuracy. Parts have equal `costs`, or else equally many rows."""
        self._steps += 1
        parts = _deal(batch, self._count, costs)

        def arguments(number: int) -> tuple:
            # A part without rows repeats the first, with a share of nothing.
            rows, share = parts[number], np.float32(len(parts[number]) / len(batch))
            seed = np.array([self._seed, self._steps * self._count + number])
            return inputs_of(rows if len(rows) else batch[:1]), seed, share

        schedule = np.array(self._steps, np.float32), np.array(rate, np.float32)
        if self._lanes:
            measures = self._finish(self._lanes.map(arguments, self._own), *schedule)
        else:
            measures = self._whole(*[(*arguments(number), *schedule) for number in self._own])
        loss, accuracy = measures.numpy().tolist()
        return loss, accuracy

    def _gradients(self, inputs: Any, seed: tf.Tensor, share: tf.Tensor) -> list[tf.Tensor]:
        """Those of the weights, and last the part's share of the loss and accuracy."""
        with tf.GradientTape() as tape:
            loss, accuracy = self._measure(inputs, seed)
            loss *= share
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, self._weights))
        return [*gradients, tf.stack([loss, accuracy * share])]

    def _descend(
        self, inputs: Any, seed: tf.Tensor, share: tf.Tensor, steps: tf.Tensor, rate: tf.Tensor
    ) -> tf.Tensor:
        return self._join_and_update([self._gradients(inputs, seed, share)], steps, rate)

    def _join_and_update(
        self, parts: list[list[tf.Tensor]], steps: tf.Tensor, rate: tf.Tensor
    ) -> tf.Tensor:
        *gradients, measures = (tf.add_n(values) for values in zip(*parts, strict=True))
        self._update(gradients, steps, rate)
        return measures


def _deal(batch: np.ndarray, count: int, costs: np.ndarray | None) -> list[np.ndarray]:
    if costs is None or count == 1:
        return [batch[number::count] for number in range(count)]
    # The dearest row first, each to the part that has least so far.
    totals, part_of = [0] * count, np.empty(len(batch), int)
    for place in np.argsort(-costs, kind="stable").tolist():
        part_of[place] = lightest = totals.index(min(totals))
        totals[lightest] += int(costs[place])
    return [batch[part_of == number] for number in range(count)]
