"""Holds the calling thread's ops to some number of cores, through a private C++ function.

TensorFlow's public API can only size one pool for the whole process. Only speed needs this.
"""

import ctypes
from collections.abc import Callable
from functools import cache

from reviewflow.serving.runtime.c_api import library_path

UNLIMITED_THREADS = 1_000_000


@cache
def _setter() -> Callable[[int], object]:
    symbol = "_ZN10tensorflow26SetPerThreadMaxParallelismEi"
    return getattr(ctypes.PyDLL(library_path()), symbol, lambda threads: None)


def limit_threads(most: int) -> None:
    _setter()(most)
