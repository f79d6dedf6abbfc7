"""Copies of a network under `tf.distribute`, each taking a part of every batch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import numpy as np
import tensorflow as tf

from reviewflow.errors import SettingsError
from reviewflow.serving.runtime import CPUS


class Replicas:
    """By default one, on TensorFlow's default device. All workers must make the same calls."""

    def __init__(
        self, strategy: tf.distribute.Strategy | None = None, worker: int = 0, workers: int = 1
    ) -> None:
        self._strategy = strategy or tf.distribute.get_strategy()
        self.is_distributed = strategy is not None
        self.count, self.worker, self.workers = self._strategy.num_replicas_in_sync, worker, workers
        here = self.count // workers
        self.own = range(worker * here, (worker + 1) * here)
        """The numbers of those in this process."""
        self._totals: dict[int, Callable[..., Any]] = {}

    @classmethod
    def on_devices(cls, names: Sequence[str]) -> "Replicas":
        found = [d.name.removeprefix("/device:") for d in tf.config.list_logical_devices()]
        if missing := [name for name in names if name not in found]:
            raise SettingsError(
                f"distribute.devices names {missing[0]}, but TensorFlow finds only "
                f"{', '.join(found)} here."
            )
        if not names:
            return cls()
        # The default's collective ops would clash with those of an earlier run in this process.
        reduction = tf.distribute.ReductionToOneDevice()
        return cls(tf.distribute.MirroredStrategy(list(names), reduction))

    def scope(self) -> Any:
        """Variables that a step changes are made in this."""
        return self._strategy.scope() if self.is_distributed else nullcontext()

    def compile(
        self, step: Callable[..., tf.Tensor], signature: Sequence[Any]
    ) -> Callable[..., tf.Tensor]:
        """Takes a tuple of arguments for each replica here. Gives the sum of all the results."""

        def run(*arguments: tuple) -> tf.Tensor:
            if not self.is_distributed:
                return step(*arguments[0])
            own = self._strategy.experimental_distribute_values_from_function(
                lambda context: arguments[context.replica_id_in_sync_group % len(arguments)]
            )
            return self._strategy.reduce("SUM", self._strategy.run(step, own), axis=None)

        return tf.function(run, [tuple(signature)] * len(self.own), autograph=False)

    def summed(self, values: list[tf.Tensor]) -> list[tf.Tensor]:
        """Within a step: each value, added up over the replicas."""
        if not self.is_distributed:
            return values
        return tf.distribute.get_replica_context().all_reduce("SUM", values)

    def scored(
        self, score: Callable[[np.ndarray], Any], chunks: Sequence[np.ndarray], columns: int
    ) -> np.ndarray:
        """`score` of every row, [rows, columns]. `chunks` hold each row number once.

        Workers divide the chunks and get the very same result, so they never differ on when to
        stop, whatever their hardware.
        """
        scores = np.zeros((sum(map(len, chunks)), columns), np.float32)
        own = chunks[self.worker :: self.workers]
        with ThreadPoolExecutor(CPUS) as threads:
            for chunk, found in zip(own, threads.map(score, own), strict=True):
                scores[chunk] = found
        if self.workers == 1 or not len(scores):
            return scores
        if columns not in self._totals:
            self._totals[columns] = self.compile(tf.identity, [tf.TensorSpec([None, columns])])
        return self._totals[columns](*[(scores * (n == self.own[0]),) for n in self.own]).numpy()
