"""Tunes when glibc hands freed memory back. With another C library, these do nothing."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_PARAMETERS = {"trim_threshold": -1, "top_pad": -2, "mmap_threshold": -3}


def _tune(**megabytes: float) -> None:
    for name, size in megabytes.items() if _IS_GLIBC else ():
        _LIBC.mallopt(_PARAMETERS[name], int(size * 2**20))


def return_free_memory() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)


def limit_idle_memory() -> None:
    """Else the first large block that is freed lets each thread's heap hoard up to 64 MiB.

    A single heap would return more, but it halves the speed of models with many small ops.
    """
    _tune(mmap_threshold=4, trim_threshold=8)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Every batch frees and asks for the same large buffers.

    glibc returns them to the kernel each time, and faulting them in again can take as long as
    the arithmetic.
    """
    _tune(mmap_threshold=32, trim_threshold=512, top_pad=64)
    try:
        yield
    finally:
        # Where glibc's own adjustment ends up in a process that uses large buffers.
        _tune(trim_threshold=64, top_pad=1 / 8)
        # The next component's threads would not reuse what this one has freed.
        return_free_memory()
