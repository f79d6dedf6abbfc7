"""A bound on the memory that large requests and answers hold between them."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from grpc import StatusCode

from reviewflow.serving.errors import ServingError

LARGE_BYTES = 1 << 18
_NOTHING = nullcontext()


class Budget:
    """Used from the event loop only. It refuses neither what is small nor what comes alone."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._held_bytes = 0

    def holding(self, size_bytes: int, own_bytes: int = 0) -> AbstractContextManager[None]:
        """`own_bytes` are what the same request holds already."""
        return _NOTHING if size_bytes < LARGE_BYTES else self._holding(size_bytes, own_bytes)

    @contextmanager
    def _holding(self, size_bytes: int, own_bytes: int) -> Iterator[None]:
        if self._held_bytes > own_bytes and self._held_bytes + size_bytes > self._most_bytes:
            message = "The server's memory is taken by other large requests. Try again shortly."
            raise ServingError(StatusCode.UNAVAILABLE, message)
        self._held_bytes += size_bytes
        try:
            yield
        finally:
            self._held_bytes -= size_bytes
