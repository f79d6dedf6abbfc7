"""Parts of a batch side by side, each on one core.

An LSTM's ops are small. TensorFlow spends more on sharing one between cores than it gains, so a
step is quicker as whole forward and backward passes that never meet until their gradients do.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from reviewflow.serving.runtime import CPUS
from reviewflow.serving.runtime.thread_limit import UNLIMITED_THREADS, limit_threads

_IN_ONE_THREAD = "SINGLE_THREADED_EXECUTOR"


def lanes_for(batch_size: int, fewest_rows: int = 8) -> int:
    """How many parts are worth making. A GPU takes the batch whole."""
    if tf.config.list_logical_devices("GPU"):
        return 1
    return max(min(CPUS, batch_size // fewest_rows), 1)


class Lanes:
    """Calls of one traced function, which must change no variable."""

    def __init__(self, function: Callable[..., Any], signature: Sequence[Any], count: int) -> None:
        def limited(threads: tf.Tensor, *arguments: Any) -> Any:
            with tf.control_dependencies([_limit_this_thread(threads)]):
                arguments = tf.nest.map_structure(tf.identity, arguments)
            results = function(*arguments)
            with tf.control_dependencies(tf.nest.flatten(results)):
                _limit_this_thread(UNLIMITED_THREADS)
            return results

        traced = tf.function(limited, [tf.TensorSpec([], tf.int32), *signature], autograph=False)
        self._function = traced.get_concrete_function()
        # An op that calls another function waits for a free thread, and lanes may hold them all.
        self._are_confined = not self._function.graph.as_graph_def().library.function
        self._limit = tf.constant(1 if self._are_confined else UNLIMITED_THREADS)
        self._threads = ThreadPoolExecutor(count)

    def map(self, arguments: Callable[[Any], tuple], parts: Iterable[Any]) -> list[Any]:
        def call(part: Any) -> Any:
            with tf.experimental.function_executor_type(_IN_ONE_THREAD * self._are_confined):
                return self._function(self._limit, *arguments(part))

        return list(self._threads.map(call, parts))


def _limit_this_thread(threads: tf.Tensor | int) -> tf.Tensor:
    """An op, since it is TensorFlow that picks the thread. Its own setting is for the process."""

    def limit(most: np.ndarray) -> bool:
        limit_threads(int(most))
        return True

    return tf.numpy_function(limit, [threads], tf.bool)
