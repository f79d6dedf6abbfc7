"""Looks into a large request before it is parsed.

A parser holds the GIL to the end, and millions of empty values cost it far more than their bytes.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from reviewflow.serving.errors import invalid
from reviewflow.serving.settings import ServerSettings

JSON_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_JSON_VALUE = re.compile(rf"{JSON_STRING}|[,\[{{]".encode(), re.DOTALL)
_VALUES_PER_TEXT = 32
_WAY_TO_NAME, _FEW_FIELDS = ("tasks", "model_spec", "name"), 1000
_VARINT, _LENGTH, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}
_STRINGS = (FieldDescriptor.TYPE_BYTES, FieldDescriptor.TYPE_STRING)


def require_few_json_values(body: bytes, settings: ServerSettings) -> None:
    most = _VALUES_PER_TEXT * settings.max_texts_per_request
    _require(sum(1 for _ in islice(_JSON_VALUE.finditer(body), most + 1)), most, settings)


def require_few_fields(serialized: bytes, message: Descriptor, settings: ServerSettings) -> None:
    """What is malformed is left for the parser to refuse."""
    most, count = _VALUES_PER_TEXT * settings.max_texts_per_request, 0
    unread = [(message, 0, len(serialized))]
    while unread:
        for field, start, end in _fields(serialized, *unread.pop()):
            if field and field.message_type:
                unread.append((field.message_type, start, end))
            elif field and field.type not in _STRINGS:
                count += end - start  # packed numbers
            _require(count := count + 1, most, settings)


def model_name(serialized: bytes, message: Descriptor) -> str:
    """That of the request's first `ModelSpec`, or "" if it is not among the first few fields."""
    start, end = 0, len(serialized)
    while True:
        fields = islice(_fields(serialized, message, start, end), _FEW_FIELDS)
        found = next((one for one in fields if one[0] and one[0].name in _WAY_TO_NAME), None)
        if found is None:
            return ""
        field, start, end = found
        if not (message := field.message_type):
            return serialized[start : min(end, start + 1000)].decode(errors="replace")


def _fields(
    serialized: bytes, message: Descriptor, at: int, end: int
) -> Iterator[tuple[Any, int, int]]:
    """Each field's descriptor and content. Only a known field that has a length has either."""
    while at < end:
        tag, at = _varint(serialized, at)
        size = _FIXED_BYTES.get(tag & 7, 0)
        if tag & 7 in (_VARINT, _LENGTH):
            value, at = _varint(serialized, at)
            size = value if tag & 7 == _LENGTH else 0
        known = tag & 7 == _LENGTH and tag < 2**32
        yield message.fields_by_number.get(tag >> 3) if known else None, at, min(at + size, end)
        at += size


def _varint(serialized: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(serialized[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    return value, len(serialized)


def _require(count: int, most: int, settings: ServerSettings) -> None:
    if count > most:
        raise invalid(
            f"The request holds far more values than the limit of {settings.max_texts_per_request} "
            "texts would need. Send fewer, or raise --max_texts_per_request."
        )
