"""Keeps a short text from waiting behind heavy work: each has its own queue and threads."""

import asyncio
from collections.abc import Sequence

from reviewflow.serving.runtime.interface import Runtime
from reviewflow.serving.server.batching.policy import BatchPolicy
from reviewflow.serving.server.batching.scheduler import Scheduler
from reviewflow.serving.settings import ServerSettings

_QUICK_RUNS = 0.5


class Queues:
    """A request is inside `with queues:` for as long as it needs this version."""

    def __init__(
        self, runtime: Runtime, policy: BatchPolicy | None, settings: ServerSettings
    ) -> None:
        self._quick = Scheduler(runtime, policy, settings)
        self._bulk = Scheduler(runtime, policy, settings)
        self._users = 0
        self._unused = asyncio.Event()

    def choose(self, costs: Sequence[float] | None) -> Scheduler:
        return self._quick if costs and len(costs) == 1 and costs[0] <= _QUICK_RUNS else self._bulk

    def __enter__(self) -> None:
        self._users += 1

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            self._unused.set()

    async def close(self) -> None:
        """Wait for the requests that hold this version, then end runs that nobody awaits."""
        while self._users:
            self._unused.clear()
            await self._unused.wait()
        await self._quick.close()
        await self._bulk.close()
