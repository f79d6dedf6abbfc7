"""The JSON of REST requests, as tensors and examples."""

import base64
import json
import re
from collections.abc import Collection
from itertools import chain, islice
from typing import Any

import numpy as np
from grpc import StatusCode

from reviewflow.nesting import is_too_deep
from reviewflow.serving import tensors
from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.api.counting import JSON_STRING
from reviewflow.serving.server.aside import checkpoint
from reviewflow.serving.server.inference.servable import Signature
from reviewflow.serving.tensors import Tensors

MAX_NESTING = 64
_DECODER = json.JSONDecoder()
_SHORT_INFINITY = re.compile(rf"({JSON_STRING})|\bInf\b", re.DOTALL)
_ACCEPTED = {
    tensors.type_number(f"DT_{name}"): kinds
    for names, kinds in (
        ("FLOAT DOUBLE", {int, float}),
        ("INT8 INT16 INT32 INT64 UINT8 UINT32 UINT64", {int}),
        ("BOOL", {bool}),
        ("STRING", {str, dict}),
    )
    for name in names.split()
}
_FEATURE_KINDS = {
    str: "bytes_list",
    dict: "bytes_list",
    int: "int64_list",
    bool: "int64_list",
    float: "float_list",
}
_TYPE_NAMES = {str: "String", dict: "Object", list: "Array", bool: "Bool", type(None): "Null"}


def parse_body(body: bytes) -> dict[str, Any]:
    """As upstream does, take a byte-order mark, NaN, Inf and bad UTF-8, and ignore what follows."""
    too_deep = f"JSON Parse error: The document is nested deeper than the limit, {MAX_NESTING}"
    text = body.decode("utf-8-sig", errors="surrogateescape").lstrip(" \t\r\n")
    try:
        document = _decoded(text)
    except RecursionError:
        raise invalid(too_deep) from None
    except ValueError as error:
        raise invalid(f"JSON Parse error: {error if text else 'The document is empty'}") from None
    if text.count("[") + text.count("{") > MAX_NESTING and is_too_deep(document, MAX_NESTING):
        raise invalid(too_deep)
    if not isinstance(document, dict):
        raise _wrong(document, "Is not object")
    if not isinstance(document.get("signature_name", ""), str):
        raise invalid("'signature_name' key must be a string value.")
    return document


def _decoded(text: str) -> Any:
    try:
        return _DECODER.raw_decode(text)[0]
    except json.JSONDecodeError as error:
        if not text.startswith(("Inf", "-Inf"), error.pos):
            raise
    return _DECODER.raw_decode(_SHORT_INFINITY.sub(lambda m: m[1] or "Infinity", text))[0]


def input_names(document: dict[str, Any]) -> Collection[str]:
    """Those that a request gives, if any."""
    given = document.get("instances", document.get("inputs"))
    first: Any = given[0] if type(given) is list and given else given
    return first if _is_named(first) else ()


def predict_inputs(document: dict[str, Any], signature: Signature) -> Tensors:
    """Tensors by alias, from either format. The document's `instances` marks the row format."""
    in_rows = "instances" in document
    if in_rows == ("inputs" in document):
        problem = "Not formatted correctly. Give only one of" if in_rows else "Missing"
        raise invalid(f"{problem} 'inputs' or 'instances' key")
    if not signature.inputs:
        raise invalid(f"Failed to get input map for signature: {signature.name}")
    columns = (
        _columns_of_rows(document["instances"], signature)
        if in_rows
        else _named(document["inputs"], signature)
    )
    for alias, dtype in signature.input_types.items():
        if dtype not in _ACCEPTED:
            raise ServingError(
                StatusCode.INVALID_ARGUMENT if in_rows else StatusCode.UNIMPLEMENTED,
                f"Conversion of JSON to {tensors.type_name(dtype)}, for {alias}, is not supported.",
            )
    return {a: _tensor(columns[a], signature.input_types[a], a) for a in signature.inputs}


def _is_b64(value: Any) -> bool:
    return type(value) is dict and len(value) == 1 and type(value.get("b64")) is str


def _is_named(value: Any) -> bool:
    return type(value) is dict and not _is_b64(value)


def _named(inputs: Any, signature: Signature) -> dict[str, Any]:
    if not _is_named(inputs):
        if len(signature.inputs) > 1:
            raise invalid(
                "The request has a plain value or list, but the signature has several inputs. "
                f"Name each of: {', '.join(signature.inputs)}."
            )
        return dict.fromkeys(signature.inputs, inputs)
    if missing := signature.inputs.keys() - inputs.keys():
        raise invalid(f"Missing named input: {min(missing)} in 'inputs' object.")
    return dict(inputs)


def _columns_of_rows(rows: Any, signature: Signature) -> dict[str, Any]:
    if type(rows) is not list:
        raise _wrong(rows, "Expecting 'instances' to be an list/array")
    if not rows:
        raise invalid("No values in 'instances' array")
    if not _is_named(rows[0]):
        return _named(rows, signature)
    for position, row in enumerate(rows):
        if not _is_named(row):
            raise _wrong(row, f"Expecting object but got list at item {position} of input list")
        if row.keys() != signature.inputs.keys():
            missing = [alias for alias in signature.inputs if alias not in row]
            lack = f"It lacks {_shown(missing)[1:-1]}. " if missing else ""
            raise invalid(
                f"Failed to process element: {position} of 'instances' list. {lack}Its keys are "
                f"{_shown(sorted(row))}, and the signature's are {list(signature.inputs)}."
            )
    return {alias: [row[alias] for row in rows] for alias in signature.inputs}


def _tensor(value: Any, dtype: int, alias: str) -> np.ndarray:
    shape: list[int] = []
    values = [value]
    while values and type(values[0]) is list:
        size = len(values[0])
        if any(type(item) is not list or len(item) != size for item in values):
            raise invalid(f"Input {alias} is ragged: the lists at level {len(shape)} differ.")
        shape.append(size)
        values = values[0] if len(values) == 1 else list(chain.from_iterable(values))
    expected = f"is not of expected type: {tensors.type_name(dtype)[3:].lower()}, in input {alias}"
    if not _ACCEPTED[dtype].issuperset(map(type, values)):
        raise _wrong(next(v for v in values if type(v) not in _ACCEPTED[dtype]), expected)
    if dtype == tensors.DT_STRING:
        return tensors.strings(map(_bytes, values)).reshape(shape)
    try:
        with np.errstate(over="ignore"):
            return np.array(values, tensors.numpy_type(dtype)).reshape(shape)
    except OverflowError:
        raise invalid(f"A JSON Value is out of range, and so {expected}") from None


def _bytes(value: Any) -> bytes:
    try:
        if type(value) is str:
            return value.encode(errors="surrogateescape")
        if _is_b64(value):
            # Upstream's decoder skips white space and needs no padding.
            text = "".join(value["b64"].split())
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError as error:
        raise _wrong(value, f"cannot be decoded: {error}") from None
    raise _wrong(value, "is not a string, nor formatted correctly for base64 data")


def fill_examples(request: Message, document: dict[str, Any]) -> None:
    """Write a classify or regress document into a request's `input`."""
    examples = document.get("examples")
    if type(examples) is not list or not examples:
        raise invalid("The 'examples' key must hold a list of at least one example.")
    if "context" in document:
        written = request.input.example_list_with_context
        _fill_example(written.context, document["context"])
    else:
        written = request.input.example_list
    for example in examples:
        checkpoint()
        _fill_example(written.examples.add(), example)


def _fill_example(example: Message, features: Any) -> None:
    if type(features) is not dict:
        raise _wrong(features, "Example must be JSON object")
    for name, value in features.items():
        values = value if type(value) is list else [value]
        kinds = {_FEATURE_KINDS.get(type(item), "") for item in values}
        if "" in kinds or len(kinds) > 1:
            raise _wrong(value, f"for feature {_shown(name)} must be one or a list of like values")
        try:
            feature = example.features.feature[name]
            for kind in kinds:
                # Unary plus makes an int of a bool.
                converted = [_bytes(item) if kind == "bytes_list" else +item for item in values]
                getattr(feature, kind).value.extend(converted)
        except ValueError:
            raise _wrong(value, f"does not fit the feature {_shown(name)}") from None


def _shown(value: Any) -> str:
    """Encodes no more of it than is shown, though a string is encoded whole."""
    text = "".join(islice(json.JSONEncoder().iterencode(value), 200))
    return text if len(text) <= 200 else f"{text[:200]}..."


def _wrong(value: Any, problem: str) -> ServingError:
    kind = _TYPE_NAMES.get(type(value), "Number")
    return invalid(f"JSON Value: {_shown(value)} Type: {kind} {problem}")
