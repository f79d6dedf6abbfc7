"""Tensors and messages as the JSON of REST responses. Floats are printed in upstream's way."""

import base64
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from json.encoder import encode_basestring

import numpy as np
from google.protobuf import json_format

from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.aside import checkpoint
from reviewflow.serving.tensors import Tensors

_BLOCK_VALUES = 8192
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_FULL_PRECISION = {np.dtype("f4"): ".9g", np.dtype("f8"): ".17g"}


def predict_rows(outputs: Tensors) -> bytes:
    sizes = {array.shape[:1] for array in outputs.values()}
    if () in sizes:
        raise invalid("An output tensor has no shape information, so it cannot be split into rows.")
    if len(sizes) != 1:
        raise invalid("The output tensors have inconsistent batch sizes. Use the columnar format.")

    def rows(block: slice) -> Iterator[str]:
        columns = {alias: _items(alias, array[block], 1) for alias, array in outputs.items()}
        return (_named(columns, row) for row in zip(*columns.values(), strict=True))

    count, values = sizes.pop()[0], sum(array.size for array in outputs.values())
    return _answer("predictions", _long_list(rows, count, values))


def predict_columns(outputs: Tensors) -> bytes:
    def column(alias: str, array: np.ndarray) -> list[bytes]:
        if not array.ndim:
            return [_encoded(_items(alias, array, 0)[0])]
        return _long_list(lambda block: _items(alias, array[block], 1), len(array), array.size)

    if len(outputs) == 1:
        return _answer("outputs", column(*next(iter(outputs.items()))))
    parts = []
    for alias, array in outputs.items():
        parts += [b", ", _encoded(f"{encode_basestring(alias)}: "), *column(alias, array)]
    return _answer("outputs", [b"{", *parts[1:], b"}"])


def classifications(response: Message, versions: np.ndarray | None) -> bytes:
    def written(row: Message) -> str:
        scores = _floats(np.array([pair.score for pair in row.classes], np.float32))
        labels = (encode_basestring(pair.label) for pair in row.classes)
        return _list(map(_list, zip(labels, scores, strict=True)))

    rows = response.result.classifications
    values = len(rows) * len(rows[0].classes)
    results = _long_list(lambda block: map(written, rows[block]), len(rows), values)
    return _answer("results", [*results, *_versions(versions)])


def regressions(response: Message, versions: np.ndarray | None) -> bytes:
    values = np.array([row.value for row in response.result.regressions], np.float32)
    return _answer("results", [_encoded(_list(_floats(values))), *_versions(versions)])


def _versions(versions: np.ndarray | None) -> list[bytes]:
    """A further key, while a canary has a share."""
    return [] if versions is None else [f', "versions": {versions.tolist()}'.encode()]


def status(response: Message) -> bytes:
    return document(_as_dict(response), indent=1)


def metadata(response: Message) -> bytes:
    signatures = protos.SignatureDefMap.FromString(response.metadata["signature_def"].value)
    spec, described = _as_dict(response.model_spec), {"signature_def": _as_dict(signatures)}
    return document({"model_spec": spec, "metadata": described}, indent=1)


def document(value: object, indent: int | None = None) -> bytes:
    return f"{json.dumps(value, indent=indent)}\n".encode()


def _answer(key: str, parts: list[bytes]) -> bytes:
    return b"".join([f'{{"{key}": '.encode(), *parts, b"}\n"])


def _long_list(items: Callable[[slice], Iterable[str]], rows: int, values: int) -> list[bytes]:
    """A block of rows at a time, so that it needs little more memory, and can be ended."""
    step, parts = max(1, _BLOCK_VALUES * rows // max(values, 1)), []
    for start in range(0, rows, step):
        checkpoint()
        parts += [b", ", _encoded(", ".join(items(slice(start, start + step))))]
    return [b"[", *parts[1:], b"]"]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _as_dict(message: Message) -> object:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _object(keys: Iterable[str], values: Iterable[str]) -> str:
    pairs = (f"{encode_basestring(key)}: {value}" for key, value in zip(keys, values, strict=True))
    return f"{{{', '.join(pairs)}}}"


def _named(names: Iterable[str], values: Sequence[str]) -> str:
    return values[0] if len(values) == 1 else _object(names, values)


def _items(alias: str, array: np.ndarray, depth: int) -> list[str]:
    """The JSON of each element that indexing `depth` axes gives."""
    items = _scalars(alias, array.ravel())
    for axis in reversed(range(depth, array.ndim)):
        size, count = array.shape[axis], math.prod(array.shape[:axis])
        items = [_list(items[start * size : (start + 1) * size]) for start in range(count)]
    return items


def _scalars(alias: str, flat: np.ndarray) -> list[str]:
    kind = flat.dtype.kind
    if kind == "O" and alias.endswith("_bytes"):
        return [f'{{"b64": "{base64.b64encode(value).decode()}"}}' for value in flat]
    if kind == "O":
        return [encode_basestring(value.decode(errors="surrogateescape")) for value in flat]
    if kind == "b":
        return ["true" if value else "false" for value in flat.tolist()]
    if kind in "iu":
        return list(map(str, flat.tolist()))
    if flat.dtype in _FULL_PRECISION:
        return _floats(flat)
    name = tensors.type_name(tensors.type_of(flat))
    raise invalid(f"Failed to write JSON value for tensor {alias} of type: {name}")


def _floats(flat: np.ndarray) -> list[str]:
    """Six digits where they give the same value back, and otherwise all."""
    values, full = flat.tolist(), _FULL_PRECISION[flat.dtype]
    short = [format(value, "g") for value in values]
    returned = np.array(list(map(float, short)), flat.dtype).tolist()
    texts = (
        text if back == value else format(value, full)
        for text, back, value in zip(short, returned, values, strict=True)
    )
    return [t if "." in t or "e" in t else _NOT_FINITE.get(t, f"{t}.0") for t in texts]
