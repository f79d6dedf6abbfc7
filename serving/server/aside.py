"""Work that is too slow for the event loop: reading large requests, writing large answers."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from grpc import StatusCode

from reviewflow.serving.errors import ServingError, too_late

Result = TypeVar("Result")

_here = threading.local()


def checkpoint() -> None:
    """Ends this thread's work if nobody awaits it any more. Long loops call it as they go."""
    abandoned = getattr(_here, "abandoned", None)
    if abandoned and abandoned.is_set():
        raise ServingError(StatusCode.CANCELLED, "The request was abandoned.")


class Aside:
    """One thread: more would share the same GIL, take it from the loop, and each need memory."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)

    async def run(self, work: Callable[[], Result], deadline: float) -> Result:
        abandoned = threading.Event()

        def watched() -> Result:
            _here.abandoned = abandoned
            return work()

        try:
            async with asyncio.timeout(
                None if deadline == math.inf else deadline - time.monotonic()
            ):
                return await asyncio.wrap_future(self._thread.submit(watched))
        except TimeoutError:
            raise too_late() from None
        finally:
            abandoned.set()
