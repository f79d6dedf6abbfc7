"""Unary gRPC calls, taken straight from gRPC's completion queue onto the event loop.

grpcio's own servers, threaded or asyncio, spend several times the CPU of this on each call, which
is more than a small model needs. So this module, alone, uses the layer that they are built on,
`grpc._cython`. Ports, TLS, streaming methods and shutdown remain those of an ordinary server.
"""

import asyncio
import math
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import grpc
from grpc._cython import cygrpc

from reviewflow.serving.errors import as_serving_error

_CALLS_AWAITED = 64
"""For each method. Calls that come together are then taken together."""
_EVENTS_PER_TURN = 256
_STOP_CHECK_SECONDS = 0.1
_MAX_ERROR_BYTES = 1024
_NO_DEADLINE_SECONDS = 1e9


class UnaryCall:
    """One call in progress."""

    __slots__ = ("_core", "_task", "deadline")

    def __init__(self, event: Any) -> None:
        self._core = event.call
        self._task: asyncio.Task[None] | None = None
        remaining = event.call_details.deadline - time.time()
        self.deadline = (
            time.monotonic() + remaining if remaining < _NO_DEADLINE_SECONDS else math.inf
        )
        """On the monotonic clock."""

    def peer(self) -> str:
        return str(self._core.peer().decode())

    def start(self, handler: "Handler", on_end: Callable[[], None]) -> None:
        # A tag is what to call when its operations have completed.
        begin = self._core.start_server_batch
        begin((cygrpc.ReceiveMessageOperation(0),), partial(self._received, handler))
        begin((cygrpc.ReceiveCloseOnServerOperation(0),), partial(self._ended, on_end))

    def _received(self, handler: "Handler", event: Any) -> None:
        request = event.batch_operations[0].message()
        if request is None:  # cancelled, too large, or never sent
            self._reply(None, grpc.StatusCode.UNIMPLEMENTED, "The call needs one request message.")
        elif self._core is not None:
            self._task = asyncio.create_task(self._answer(handler, request))

    async def _answer(self, handler: "Handler", request: bytes) -> None:
        try:
            self._reply(await handler(request, self))
        except Exception as error:
            failure = as_serving_error(error)
            self._reply(None, failure.code, _shortened(failure.message))
            del failure  # else it, its traceback and the request would await the garbage collector

    def _reply(
        self, response: bytes | None, code: grpc.StatusCode = grpc.StatusCode.OK, details: str = ""
    ) -> None:
        if self._core is None:
            return
        operations = [
            cygrpc.SendInitialMetadataOperation(None, 0),
            cygrpc.SendStatusFromServerOperation(None, code.value[0], details.encode(), 0),
        ]
        if response is not None:
            operations.append(cygrpc.SendMessageOperation(response, 0))
        self._core.start_server_batch(operations, None)

    def _ended(self, on_end: Callable[[], None], _: Any) -> None:
        """The reply has been sent, or the caller has gone."""
        if self._task:
            self._task.cancel()
        self._core = self._task = None
        on_end()


Handler = Callable[[bytes, UnaryCall], Awaitable[bytes]]
"""Raises ServingError to fail the call."""


class UnaryServer:
    """Adds methods, by their full path, to a threaded server that has not been started."""

    def __init__(self, server: grpc.Server, handlers: Mapping[str, Handler]) -> None:
        self._server = server
        self._handlers = handlers
        self._core = server._state.server
        self._queue = cygrpc.CompletionQueue()
        self._core.register_completion_queue(self._queue)
        for method in handlers:
            self._core.register_method(method)
        self._loop = asyncio.get_running_loop()
        self._watcher = threading.Thread(target=self._watch, name="grpc-events", daemon=True)
        self._turn = threading.Lock()
        self._open_calls = 0
        self._accepting = self._watching = True

    def start(self) -> None:
        self._server.start()
        for method in list(self._handlers) * _CALLS_AWAITED:
            self._await_call(method)
        self._watcher.start()

    async def stop(self, grace_seconds: float) -> None:
        """Refuse new calls, and give those in progress some time to finish."""
        self._accepting = False
        stopped = self._server.stop(grace_seconds)
        while self._open_calls and not stopped.is_set():
            await asyncio.sleep(0.01)
        # Only streams are left, such as health watches, and they never end by themselves.
        if not await asyncio.to_thread(stopped.wait, 1):
            await asyncio.to_thread(self._server.stop(0).wait)
        self._watching = False
        await asyncio.to_thread(self._watcher.join)

    def _await_call(self, method: str) -> None:
        arrived = partial(self._arrived, method)
        self._core.request_registered_call(self._queue, self._queue, method, arrived)

    def _arrived(self, method: str, event: Any) -> None:
        if self._accepting:
            self._await_call(method)
        if event.success:
            self._open_calls += 1
            UnaryCall(event).start(self._handlers[method], self._count_end)

    def _count_end(self) -> None:
        self._open_calls -= 1

    def _watch(self) -> None:
        """Wakes the loop, which takes further events itself: threads would fight for the GIL."""
        while self._turn.acquire() and self._watching:
            event = self._queue.poll(time.time() + _STOP_CHECK_SECONDS)
            if event.completion_type == cygrpc.CompletionType.operation_complete:
                self._loop.call_soon_threadsafe(self._take_events, event)
            else:
                self._turn.release()
            del event  # it holds its call, and a server stops only once no call is held

    def _take_events(self, event: Any) -> None:
        try:
            for remaining in reversed(range(_EVENTS_PER_TURN)):
                if event.tag:
                    event.tag(event)
                if not remaining:
                    break
                event = self._queue.poll(0)
                if event.completion_type != cygrpc.CompletionType.operation_complete:
                    break
        finally:
            self._turn.release()


def _shortened(message: str) -> str:
    encoded = message.encode(errors="replace")
    suffix = "...TRUNCATED" if len(encoded) > _MAX_ERROR_BYTES else ""
    return encoded[:_MAX_ERROR_BYTES].decode(errors="ignore") + suffix
