"""Keeps the C library from handing memory back between batches."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
_MEGABYTE = 2**20


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Every batch frees and asks for the same large buffers.

    glibc returns them to the kernel each time, and faulting them in again can take as long as
    the arithmetic.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    mallopt = libc.mallopt
    mallopt(_MMAP_THRESHOLD, 32 * _MEGABYTE)
    mallopt(_TRIM_THRESHOLD, 512 * _MEGABYTE)
    mallopt(_TOP_PAD, 64 * _MEGABYTE)
    try:
        yield
    finally:
        # Where glibc's own adjustment ends up in a process that uses large buffers.
        mallopt(_TRIM_THRESHOLD, 64 * _MEGABYTE)
        mallopt(_TOP_PAD, _MEGABYTE // 8)
        # The next component's threads would not reuse what this one has freed.
        libc.malloc_trim(0)
