"""Makes glibc give an unloaded model's memory back. Other C libraries lack these calls."""

import ctypes
import os

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call before starting threads. Each would get a heap whose free end is never returned."""
    if hasattr(_LIBC, "malloc_trim") and "MALLOC_ARENA_MAX" not in os.environ:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
