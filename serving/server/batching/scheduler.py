"""One version's queue: admits requests, forms batches and hands them to threads.

All state belongs to the event loop's thread. Workers only run the graph and report back.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field

from grpc import StatusCode

from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.runtime.interface import Runtime
from reviewflow.serving.server.batching import batch
from reviewflow.serving.server.batching.batch import BatchTask, Outcome
from reviewflow.serving.server.batching.policy import BatchPolicy
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.tensors import Tensors
from reviewflow.serving.work import OVERSIZE_RUNS, RUN_TEXTS, cuts

# A run has a fixed cost, so beside a run in progress a batch is worth starting only once it is
# full or has waited this long. An idle model never waits.
_BUSY_WAIT_SECONDS = 0.005
_TIMER_RESOLUTION_SECONDS = 0.001


@dataclass(slots=True)
class _Waiting:
    """Tasks that can share a batch."""

    tasks: deque[BatchTask] = field(default_factory=deque)
    rows: int = 0
    cost: float = 0


class Scheduler:
    def __init__(
        self, runtime: Runtime, policy: BatchPolicy | None, settings: ServerSettings
    ) -> None:
        self._runtime = runtime
        self._policy = policy
        self._max_requests = settings.max_pending_requests
        self._max_bytes = settings.max_pending_bytes
        self._threads = policy.threads if policy else settings.grpc_max_threads
        self._workers = ThreadPoolExecutor(self._threads, "graph")
        self._oversize = threading.Lock()
        self._loop = asyncio.get_running_loop()
        self._queues: dict[Hashable, _Waiting] = {}
        self._requests = self._bytes = self._running = 0
        self._alarm: asyncio.Handle | None = None

    async def run(
        self,
        feeds: Tensors,
        fetches: tuple[str, ...],
        deadline: float,
        costs: Sequence[float] | None = None,
        *,
        padded: bool = False,
    ) -> Tensors:
        """The fetched tensors of one request. Raises ServingError: UNAVAILABLE if overloaded.

        `costs` are each row's share of a run. A `padded` request shares no batch.
        """
        policy = None if padded else self._policy
        rows = batch.rows_of(feeds) if policy else 0
        size = batch.size_in_bytes(feeds)
        key = None
        if policy and rows:
            if rows > policy.request_rows:
                raise invalid(
                    f"Task size {rows} is larger than maximum input batch size "
                    f"{policy.request_rows}"
                )
            shapes = [(n, a.dtype, a.ndim if policy.pad else a.shape[1:]) for n, a in feeds.items()]
            key = (fetches, *shapes)
            if key in self._queues and self._queues[key].rows + rows > policy.queue_rows:
                raise _overloaded()
        if self._requests >= self._max_requests or (
            self._requests and self._bytes + size > self._max_bytes
        ):
            raise _overloaded()
        self._requests += 1
        self._bytes += size
        try:
            most_rows = policy.rows if policy else RUN_TEXTS
            costs = costs or [0] * rows
            if len(costs) > most_rows or (len(costs) > 1 and sum(costs) > 1):
                parts = await self._run_pieces(key, feeds, fetches, costs, most_rows, deadline)
                return batch.joined(parts, batch.blank if padded else None)
            return await self._run_task(key, feeds, fetches, rows, sum(costs), deadline)
        finally:
            self._requests -= 1
            self._bytes -= size

    async def _run_pieces(
        self,
        key: Hashable,
        feeds: Tensors,
        fetches: tuple[str, ...],
        costs: Sequence[float],
        most_rows: int,
        deadline: float,
    ) -> list[Tensors]:
        """Queues only a piece per thread at a time, so that small requests can pass a large one."""
        results: dict[int, Tensors] = {}
        remaining = cuts(costs, most_rows)

        async def work_through() -> None:
            for cut in remaining:
                piece = {name: array[cut] for name, array in feeds.items()}
                rows, cost = cut.stop - cut.start if key else 0, sum(costs[cut])
                results[cut.start] = await self._run_task(key, piece, fetches, rows, cost, deadline)

        turns = [asyncio.create_task(work_through()) for _ in range(self._threads)]
        try:
            await asyncio.gather(*turns)
        finally:
            for turn in turns:
                turn.cancel()
        return [results[start] for start in sorted(results)]

    async def _run_task(
        self,
        key: Hashable,
        feeds: Tensors,
        fetches: tuple[str, ...],
        rows: int,
        cost: float,
        deadline: float,
    ) -> Tensors:
        future = self._loop.create_future()
        task = BatchTask(feeds, fetches, rows, cost, deadline, time.monotonic(), future)
        if (queue := self._queues.get(key)) is None:
            queue = self._queues[key] = _Waiting()
        queue.tasks.append(task)
        queue.rows += rows
        queue.cost += cost
        if self._running < self._threads:
            if self._is_full(queue):
                self._dispatch()
            elif len(queue.tasks) == 1:
                # After the other requests that this turn of the loop brings.
                self._set_alarm(self._loop.call_soon(self._dispatch))
        try:
            result: Tensors = await future
        except asyncio.CancelledError:
            if task in queue.tasks:
                self._remove(key, task)
            raise
        return result

    def _is_full(self, queue: _Waiting) -> bool:
        if self._policy is None or not queue.rows:
            return True
        return queue.rows >= self._policy.rows or queue.cost >= self._policy.ample_runs

    def _due(self, key: Hashable) -> float:
        queue = self._queues[key]
        arrived = queue.tasks[0].arrived
        if self._policy is None or self._is_full(queue):
            return arrived
        return arrived + max(self._policy.wait_seconds, _BUSY_WAIT_SECONDS if self._running else 0)

    def _set_alarm(self, alarm: asyncio.Handle | None) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = alarm

    def _dispatch(self) -> None:
        self._set_alarm(None)
        while self._queues and self._running < self._threads:
            key = min(self._queues, key=self._due)
            wait = self._due(key) - time.monotonic()
            if wait > 0:
                wait = max(wait, _TIMER_RESOLUTION_SECONDS)
                self._set_alarm(self._loop.call_later(wait, self._dispatch))
                return
            self._running += 1
            self._workers.submit(self._work, self._take(key))

    def _take(self, key: Hashable) -> list[BatchTask]:
        waiting = iter(self._queues[key].tasks)
        tasks = [next(waiting)]
        rows, cost = tasks[0].rows, tasks[0].cost
        if self._policy and rows:
            for task in waiting:
                rows, cost = rows + task.rows, cost + task.cost
                if rows > self._policy.rows or cost > 1:
                    break
                tasks.append(task)
        for task in tasks:
            self._remove(key, task)
        return tasks

    def _remove(self, key: Hashable, task: BatchTask) -> None:
        queue = self._queues[key]
        queue.tasks.remove(task)
        queue.rows -= task.rows
        queue.cost -= task.cost
        if not queue.tasks:
            del self._queues[key]

    def _work(self, tasks: list[BatchTask]) -> None:
        with self._oversize if tasks[0].cost > OVERSIZE_RUNS else nullcontext():
            outcomes = batch.run_batch(self._runtime, tasks, self._policy)
        self._loop.call_soon_threadsafe(self._finish, tasks, outcomes)

    def _finish(self, tasks: list[BatchTask], outcomes: list[Outcome]) -> None:
        self._running -= 1
        self._dispatch()
        for task, outcome in zip(tasks, outcomes, strict=True):
            if task.future.cancelled():
                continue
            if isinstance(outcome, Exception):
                task.future.set_exception(outcome)
            else:
                task.future.set_result(outcome)

    async def close(self) -> None:
        """End the runs that are left. No request may be waiting for one."""
        await asyncio.to_thread(self._runtime.cancel)
        await asyncio.to_thread(self._workers.shutdown)


def _overloaded() -> ServingError:
    return ServingError(
        StatusCode.UNAVAILABLE,
        "The batch scheduling queue to which this task was submitted is full. Try again shortly.",
    )
