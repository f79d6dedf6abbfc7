"""TFRecord files of tf.Example, read without TensorFlow, which takes seconds to import."""

import struct
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import IO, Any

import google_crc32c
from google.protobuf.message import DecodeError

from reviewflow.corpus.limits import MAX_ROW_CHARACTERS, row_too_long
from reviewflow.corpus.streams import damaged
from reviewflow.corpus.table import Cells, Row, Table, Unreadable, table_of_records

_NOT_AN_EXAMPLE = Unreadable("not a tf.Example", "Write each record as a serialized tf.Example.")

# The wire format of tf.Example. A map is a repeated entry there.
_MESSAGES = {
    "Example": [("features", 1, "OPTIONAL", "Features")],
    "Features": [("feature", 1, "REPEATED", "Entry")],
    "Entry": [("key", 1, "OPTIONAL", "STRING"), ("value", 2, "OPTIONAL", "Feature")],
    "Feature": [
        ("bytes_list", 1, "OPTIONAL", "BytesList"),
        ("float_list", 2, "OPTIONAL", "FloatList"),
        ("int64_list", 3, "OPTIONAL", "Int64List"),
    ],
    "BytesList": [("value", 1, "REPEATED", "BYTES")],
    "FloatList": [("value", 1, "REPEATED", "FLOAT")],
    "Int64List": [("value", 1, "REPEATED", "INT64")],
}


@cache
def _example_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field, number, label, kind in fields:
            typed = {"type_name": kind} if kind in _MESSAGES else {"type": f"TYPE_{kind}"}
            message.field.add(name=field, number=number, label=f"LABEL_{label}", **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def _checksum(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def starts_a_record(head: bytes) -> bool:
    return head[8:12] == _checksum(head[:8])


def read_tfrecord(file: str, stream: IO[bytes]) -> Table:
    return table_of_records(file, _rows(file, stream))


def _rows(file: str, stream: IO[bytes]) -> Iterator[Row]:
    for number in count(1):
        if not (head := stream.read(12)):
            return
        if not starts_a_record(head):
            raise damaged(file, f"record {number} has a wrong length")
        (length,) = struct.unpack("<Q", head[:8])
        if length > MAX_ROW_CHARACTERS:
            raise row_too_long(file, number)
        record = stream.read(length)
        if stream.read(4) != _checksum(record):
            raise damaged(file, f"record {number} has a wrong checksum")
        yield number, _cells(record)


def _cells(record: bytes) -> Cells | Unreadable:
    try:
        example = _example_class().FromString(record)
    except DecodeError:
        return _NOT_AN_EXAMPLE
    cells = {}
    for entry in example.features.feature:
        feature = entry.value
        values = [
            *(value.decode("utf-8", "surrogateescape") for value in feature.bytes_list.value),
            *(float(f"{value:.7g}") for value in feature.float_list.value),
            *feature.int64_list.value,
        ]
        cells[entry.key] = values[0] if len(values) == 1 else values or None
    # Writers put a map's entries in any order.
    return dict(sorted(cells.items())) or _NOT_AN_EXAMPLE
