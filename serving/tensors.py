"""NumPy arrays to and from `TensorProto`. A string tensor is an object array of bytes."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reviewflow.serving import protos
from reviewflow.serving.protos import Message

Tensors = dict[str, np.ndarray]
"""By their name in the graph, or in a signature."""
_VALUES_AT_ONCE = 1 << 15
"""Between two such stretches, another thread can have the GIL."""


class _Kind(NamedTuple):
    dtype: np.dtype
    field: str
    """The typed field of `TensorProto`."""
    stored: np.dtype
    """What the array's bytes are read as, to give that field's values."""


def _kind(dtype: object, field: str, stored: object = None) -> _Kind:
    return _Kind(np.dtype(dtype), field, np.dtype(stored or dtype))  # type: ignore[call-overload]


def type_number(name: str) -> int:
    return int(protos.DataType.values_by_name[name].number)


def type_name(number: int) -> str:
    value = protos.DataType.values_by_number.get(number)
    return str(value.name if value else number)


_KINDS = {
    type_number(name): kind
    for name, kind in {
        "DT_STRING": _kind(object, "string_val"),
        "DT_BOOL": _kind(bool, "bool_val"),
        "DT_FLOAT": _kind("f4", "float_val"),
        "DT_DOUBLE": _kind("f8", "double_val"),
        "DT_HALF": _kind("f2", "half_val", "u2"),
        "DT_INT8": _kind("i1", "int_val"),
        "DT_INT16": _kind("i2", "int_val"),
        "DT_INT32": _kind("i4", "int_val"),
        "DT_INT64": _kind("i8", "int64_val"),
        "DT_UINT8": _kind("u1", "int_val"),
        "DT_UINT16": _kind("u2", "int_val"),
        "DT_UINT32": _kind("u4", "uint32_val"),
        "DT_UINT64": _kind("u8", "uint64_val"),
        "DT_COMPLEX64": _kind("c8", "scomplex_val", "f4"),
        "DT_COMPLEX128": _kind("c16", "dcomplex_val", "f8"),
        # NumPy lacks these. A server only passes them along, so their bits will do.
        "DT_BFLOAT16": _kind([("bfloat16", "u2")], "half_val", "u2"),
        "DT_QINT8": _kind([("qint8", "i1")], "int_val", "i1"),
        "DT_QUINT8": _kind([("quint8", "u1")], "int_val", "u1"),
        "DT_QINT16": _kind([("qint16", "i2")], "int_val", "i2"),
        "DT_QUINT16": _kind([("quint16", "u2")], "int_val", "u2"),
        "DT_QINT32": _kind([("qint32", "i4")], "int_val", "i4"),
    }.items()
}
_NUMBERS = {kind.dtype: number for number, kind in _KINDS.items()}
DT_STRING = type_number("DT_STRING")


def numpy_type(number: int) -> np.dtype | None:
    """None for types that hold no plain values, such as resources and variants."""
    return _KINDS[number].dtype if number in _KINDS else None


def type_of(array: np.ndarray) -> int:
    return _NUMBERS[array.dtype]


def strings(values: Iterable[bytes]) -> np.ndarray:
    return np.fromiter(values, object)


def shape_of(proto: Message) -> list[int]:
    return [dimension.size for dimension in proto.tensor_shape.dim]


def from_proto(proto: Message, max_bytes: int | None = None) -> np.ndarray:
    """Raises ValueError if the message is no tensor, or would take more than `max_bytes`.

    As in TensorFlow, a short list of values is extended with its last, and none means zeros.
    """
    kind = _KINDS.get(proto.dtype)
    if kind is None:
        raise ValueError(f"unsupported dtype {type_name(proto.dtype)}")
    shape = shape_of(proto)
    if proto.tensor_shape.unknown_rank or len(shape) > 64 or min(shape, default=0) < 0:
        raise ValueError("its shape is not fully defined, or has over 64 dimensions")
    size = math.prod(shape)
    values = getattr(proto, kind.field)
    if kind.dtype.hasobject:
        return _string_array(proto, values[:size], size, max_bytes).reshape(shape)
    _check_size(size * kind.dtype.itemsize, max_bytes)
    if content := proto.tensor_content:
        return np.frombuffer(content, kind.dtype).reshape(shape)
    given = np.array(values[:]).astype(kind.stored).view(kind.dtype)
    return _extended(given[:size], size).reshape(shape)


def _string_array(
    proto: Message, values: list[bytes], size: int, max_bytes: int | None
) -> np.ndarray:
    if proto.tensor_content:
        values = _unpack_strings(proto.tensor_content, size)
    if missing := size - len(values):
        values = values or [b""]
        _check_size(missing * (len(values[-1]) + 24), max_bytes)
        values += values[-1:] * (size - len(values))
    return strings(values)


def _unpack_strings(content: bytes, count: int) -> list[bytes]:
    """TensorFlow's packed form: each length as a varint, then all the strings."""
    lengths: list[int] = []
    position = 0
    while len(lengths) < count:
        length = 0
        for shift in range(0, 35, 7):
            if position >= len(content):
                raise ValueError("its tensor_content ends early")
            byte = content[position]
            position += 1
            length |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        lengths.append(length)
    if position + sum(lengths) != len(content):
        raise ValueError("its tensor_content does not match its shape")
    return [content[position : (position := position + length)] for length in lengths]


def _check_size(size_bytes: int, max_bytes: int | None) -> None:
    if max_bytes is not None and size_bytes > max_bytes:
        raise ValueError(f"its shape asks for {size_bytes} bytes, and the limit is {max_bytes}")


def _extended(values: np.ndarray, size: int) -> np.ndarray:
    if len(values) == size:
        return values
    if not len(values):
        return np.zeros(size, values.dtype)
    return np.concatenate([values, values[-1:].repeat(size - len(values))])


@lru_cache(maxsize=1024)
def _header(dtype: np.dtype, shape: tuple[int, ...]) -> tuple[_Kind, bytes]:
    """A dtype and shape, serialized: parsing them is several times quicker than setting them."""
    dimensions = [{"size": size} for size in shape]
    proto = protos.TensorProto(dtype=_NUMBERS[dtype], tensor_shape={"dim": dimensions})
    return _KINDS[proto.dtype], proto.SerializeToString()


def header(dtype: np.dtype, shape: tuple[int, ...]) -> bytes:
    """A `TensorProto` without its values, serialized."""
    return _header(dtype, shape)[1]


def fill_proto(proto: Message, array: np.ndarray, *, as_content: bool = False) -> None:
    """Write `array` into an empty `TensorProto`, in the typed field unless `as_content`."""
    kind, serialized = _header(array.dtype, array.shape)
    proto.MergeFromString(serialized)
    if as_content and not kind.dtype.hasobject:
        proto.tensor_content = array.tobytes()
    else:
        flat = array.ravel()
        stored = flat if kind.stored is kind.dtype else flat.view(kind.stored)
        values = getattr(proto, kind.field)
        for start in range(0, len(stored), _VALUES_AT_ONCE):
            values.extend(stored[start : start + _VALUES_AT_ONCE].tolist())
