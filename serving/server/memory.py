"""Makes glibc give an unloaded model's memory back. Other C libraries lack these calls."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def limit_idle_memory() -> None:
    """Else the first large block that is freed lets each thread's heap hoard up to 64 MiB.

    A single heap would return more, but it halves the speed of models with many small ops.
    """
    if _IS_GLIBC:
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 8 << 20)


def return_free_memory() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
