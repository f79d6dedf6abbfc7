"""TFRecord files of tf.Example, read without TensorFlow, which takes seconds to import."""

from collections.abc import Iterator
from functools import cache
from typing import IO, Any

from google.protobuf.message import DecodeError

from reviewflow.corpus.formats.streams import damaged
from reviewflow.corpus.limits import MAX_ROW_CHARACTERS
from reviewflow.corpus.table import Cells, Row, Table, Unreadable, table_of_records
from reviewflow.tfrecord import CorruptRecordError, records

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


def read_tfrecord(file: str, stream: IO[bytes]) -> Table:
    return table_of_records(file, _rows(file, stream))


def _rows(file: str, stream: IO[bytes]) -> Iterator[Row]:
    number = 0
    try:
        for number, record in enumerate(records(stream, MAX_ROW_CHARACTERS), 1):
            yield number, _cells(record)
    except CorruptRecordError as error:
        raise damaged(file, f"record {number + 1} {error.fault}") from None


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
