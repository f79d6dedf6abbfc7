"""Arrays of .npy data as lists, without running anything that the file names."""

import pickle
import re
from tokenize import TokenError
from typing import IO, Any

import numpy as np

_PLAIN_DTYPE = re.compile(r"[biuf][1248]|[US]\d{1,7}")
_MALFORMED = (
    *(pickle.UnpicklingError, TokenError, SyntaxError),
    *(ArithmeticError, AttributeError, LookupError, TypeError),
)


class _Dtype:
    """Stands in for numpy.dtype, whose own unpickling trusts what it is given."""

    def __init__(self, code: str, *_: object) -> None:
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]

    def values(self, content: bytes | str) -> np.ndarray:
        if not _PLAIN_DTYPE.fullmatch(self.code) or self.order not in ("<", ">", "|", "="):
            raise pickle.UnpicklingError(f"it holds values of type {self.code!r}")
        raw = content.encode("latin-1") if isinstance(content, str) else content
        return np.frombuffer(raw, self.order + self.code)


class _Array(list[Any]):
    """Stands in for numpy.ndarray, for the same reason."""

    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, _, content = state
        if not isinstance(content, list):
            content = dtype.values(content).tolist()
        width = shape[1] if len(shape) == 2 else 0
        starts = range(0, len(content), width or 1)
        self.extend([content[start : start + width] for start in starts] if width else content)


def _scalar(dtype: _Dtype, content: bytes | str) -> Any:
    return dtype.values(content).item()


_ADMITTED: dict[str, Any] = {
    "_reconstruct": _Array,
    "ndarray": _Array,
    "dtype": _Dtype,
    "scalar": _scalar,
}
_NUMPY_MODULES = ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")


class _ArraysAndLists(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module not in _NUMPY_MODULES or name not in _ADMITTED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")
        # A fresh wrapper, since a pickle can set attributes on whatever it is handed.
        return lambda *arguments: _ADMITTED[name](*arguments)


def read_array(stream: IO[bytes]) -> list[Any]:
    """Raises ValueError unless the stream holds an array of numbers, strings or lists."""
    npy = np.lib.format
    try:
        old = npy.read_magic(stream) == (1, 0)
        _, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
        if dtype.hasobject:
            values = _ArraysAndLists(stream, encoding="latin-1").load()
        else:
            stream.seek(0)
            values = npy.read_array(stream, allow_pickle=False).tolist()
    except _MALFORMED as error:
        raise ValueError(error) from None
    if not isinstance(values, list):
        raise ValueError("it holds a single value")
    return values
