"""Copies of a network under `tf.distribute`, each taking a part of every batch.

The batch stays the size that it has on one device, so the steps are those of one device too.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import tensorflow as tf

from reviewflow.errors import SettingsError

SHARE = tf.TensorSpec([])


class Replicas:
    """By default one, on TensorFlow's default device. All workers must make the same calls."""

    def __init__(
        self, strategy: tf.distribute.Strategy | None = None, worker: int = 0, workers: int = 1
    ) -> None:
        self._strategy = strategy or tf.distribute.get_strategy()
        self._is_distributed = strategy is not None
        self.count, self.worker, self.workers = self._strategy.num_replicas_in_sync, worker, workers
        here = self.count // workers
        self._own = range(worker * here, (worker + 1) * here)
        self._totals: dict[int, Callable[..., Any]] = {}

    @classmethod
    def on_devices(cls, names: Sequence[str]) -> "Replicas":
        found = [d.name.removeprefix("/device:") for d in tf.config.list_logical_devices()]
        if missing := [name for name in names if name not in found]:
            raise SettingsError(
                f"distribute.devices names {missing[0]}, but TensorFlow finds only "
                f"{', '.join(found)} here."
            )
        return cls(tf.distribute.MirroredStrategy(list(names)) if names else None)

    def scope(self) -> Any:
        """Variables that a step changes are made in this."""
        return self._strategy.scope() if self._is_distributed else nullcontext()

    def parts(self, batch: np.ndarray) -> list[tuple[int, np.ndarray, np.float32]]:
        """For each replica in this process: its number, its rows and their share of the batch.

        One that is left without rows repeats the first, with a share of nothing.
        """
        parts = [(number, batch[number :: self.count]) for number in self._own]
        return [
            (number, rows if len(rows) else batch[:1], np.float32(len(rows) / len(batch)))
            for number, rows in parts
        ]

    def compile(
        self, step: Callable[..., tf.Tensor], signature: Sequence[Any]
    ) -> Callable[[Sequence[tuple]], np.ndarray]:
        """Takes arguments for each replica here, and gives the sum of all replicas' results."""

        def run(*arguments: tuple) -> tf.Tensor:
            if not self._is_distributed:
                return step(*arguments[0])
            own = self._strategy.experimental_distribute_values_from_function(
                lambda context: arguments[context.replica_id_in_sync_group % len(arguments)]
            )
            return self._strategy.reduce("SUM", self._strategy.run(step, own), axis=None)

        traced = tf.function(run, [tuple(signature)] * len(self._own), autograph=False)
        return lambda arguments: traced(*arguments).numpy()

    def summed(self, gradients: Sequence[Any]) -> list[tf.Tensor]:
        """Within a step: dense gradients, added up over the replicas."""
        dense = [tf.convert_to_tensor(gradient) for gradient in gradients]
        if not self._is_distributed:
            return dense
        return tf.distribute.get_replica_context().all_reduce("SUM", dense)

    def scored(
        self, score: Callable[[np.ndarray], Any], chunks: Sequence[np.ndarray], columns: int
    ) -> np.ndarray:
        """`score` of every row, [rows, columns]. `chunks` hold each row number once.

        Workers divide the chunks and get the very same result, so they never differ on when to
        stop, whatever their hardware.
        """
        scores = np.zeros((sum(map(len, chunks)), columns), np.float32)
        for chunk in chunks[self.worker :: self.workers]:
            scores[chunk] = score(chunk)
        if self.workers == 1 or not len(scores):
            return scores
        if columns not in self._totals:
            self._totals[columns] = self.compile(tf.identity, [tf.TensorSpec([None, columns])])
        return self._totals[columns]([(scores * (n == self._own[0]),) for n in self._own])
