"""Several requests as one run of a graph: joined on axis 0, run, and parted again."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from reviewflow.serving.errors import ServingError, failed_precondition, invalid, too_late
from reviewflow.serving.runtime.interface import Runtime
from reviewflow.serving.server.batching.policy import BatchPolicy
from reviewflow.serving.tensors import Tensors

_MAX_PADDED_ELEMENTS = 1 << 25


@dataclass(slots=True, eq=False)
class BatchTask:
    feeds: Tensors
    fetches: tuple[str, ...]
    rows: int
    """0 for a task that is run by itself, as it is."""
    cost: float
    """Its share of a run, or 0 if that is not known."""
    deadline: float
    """On the monotonic clock; infinite if there is none."""
    arrived: float
    future: "asyncio.Future[Tensors]"


Outcome = Tensors | Exception
Pad = Callable[[np.ndarray], object]


def size_in_bytes(feeds: Tensors) -> int:
    size = 0
    for array in feeds.values():
        size += array.nbytes + (sum(map(len, array.flat)) if array.dtype.hasobject else 0)
    return size


def rows_of(feeds: Tensors) -> int:
    try:
        rows = {len(array) for array in feeds.values()}
    except TypeError:
        raise invalid("Batching input tensors must have at least one dimension") from None
    if len(rows) > 1:
        raise invalid("Batching input tensors must have equal 0th-dimension size")
    return rows.pop() if rows else 0


def joined(parts: Sequence[Tensors], pad: Pad | None = None) -> Tensors:
    return {name: _concatenate([part[name] for part in parts], pad) for name in parts[0]}


def blank(array: np.ndarray) -> object:
    """What our exports pad with."""
    return b"" if array.dtype.hasobject else 0


def _first_element(array: np.ndarray) -> object:
    """What upstream pads with."""
    return array.ravel()[:1] if array.size else blank(array)


def run_batch(
    runtime: Runtime, tasks: Sequence[BatchTask], policy: BatchPolicy | None
) -> list[Outcome]:
    """An outcome for each task. If the batch fails, its halves are run, down to the culprit."""
    now = time.monotonic()
    live = [task for task in tasks if task.deadline > now]
    if len(live) < len(tasks):
        outcomes = iter(run_batch(runtime, live, policy) if live else ())
        return [next(outcomes) if task.deadline > now else too_late() for task in tasks]
    remaining = max(task.deadline for task in tasks) - now
    try:
        return list(_run(runtime, tasks, policy, None if remaining == math.inf else remaining))
    except Exception as error:
        if len(tasks) == 1:
            # Its frames would hold the request's tensors until the next garbage collection.
            return [error.with_traceback(None) if isinstance(error, ServingError) else error]
    half = len(tasks) // 2
    return run_batch(runtime, tasks[:half], policy) + run_batch(runtime, tasks[half:], policy)


def _run(
    runtime: Runtime, tasks: Sequence[BatchTask], policy: BatchPolicy | None, timeout: float | None
) -> list[Tensors]:
    first = tasks[0]
    if policy is None or not first.rows:
        values = runtime.run(first.feeds, first.fetches, timeout)
        return [dict(zip(first.fetches, values, strict=True))]
    rows = sum(task.rows for task in tasks)
    size = next((size for size in policy.allowed_sizes if size >= rows), rows)
    parts = [task.feeds for task in tasks]
    if size > rows:
        parts.append({name: a[:1].repeat(size - rows, axis=0) for name, a in first.feeds.items()})
    feeds = joined(parts, _first_element if policy.pad else None) if parts[1:] else first.feeds
    values = runtime.run(feeds, first.fetches, timeout)
    if any(value.shape[:1] != (size,) for value in values):
        raise failed_precondition(
            "Batched output tensor's 0th dimension does not equal the sum of the 0th dimension "
            "sizes of the input tensors"
        )
    outputs = list(zip(first.fetches, values, strict=True))
    results, end = [], 0
    for task in tasks:
        start, end = end, end + task.rows
        results.append({name: value[start:end] for name, value in outputs})
    return results


def _concatenate(arrays: list[np.ndarray], pad: Pad | None) -> np.ndarray:
    shapes = {array.shape[1:] for array in arrays}
    if len(shapes) == 1:
        return np.concatenate(arrays)
    if not pad:
        raise failed_precondition("The pieces of this request gave outputs of different shapes.")
    shape = [sum(map(len, arrays)), *map(max, zip(*shapes, strict=True))]
    if math.prod(shape) > max(_MAX_PADDED_ELEMENTS, 4 * sum(array.size for array in arrays)):
        raise failed_precondition("These tensors differ too much in shape to be padded alike.")
    padded, start = np.empty(shape, arrays[0].dtype), 0
    for array in arrays:
        rows = padded[start : start + len(array)]
        rows[...] = pad(array)
        rows[tuple(map(slice, array.shape))] = array
        start += len(array)
    return padded
