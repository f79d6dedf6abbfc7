"""TFRecord framing. TensorFlow's own reader and writer come only with its Python package."""

import struct
from collections.abc import Iterator
from typing import IO

import google_crc32c


class CorruptRecordError(ValueError):
    """`offset` is the byte at which the bad record starts."""

    def __init__(self, fault: str, offset: int) -> None:
        super().__init__(fault, offset)
        self.fault, self.offset = fault, offset


def _checksum(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(record: bytes) -> bytes:
    length = struct.pack("<Q", len(record))
    return length + _checksum(length) + record + _checksum(record)


def starts_a_record(head: bytes) -> bool:
    return head[8:12] == _checksum(head[:8])


def records(stream: IO[bytes], most_bytes: int) -> Iterator[bytes]:
    """Raises CorruptRecordError for a record that is damaged, cut short or over `most_bytes`."""
    offset = 0
    while head := stream.read(12):
        if not starts_a_record(head):
            raise CorruptRecordError("has a wrong length", offset)
        (length,) = struct.unpack("<Q", head[:8])
        if length > most_bytes:
            raise CorruptRecordError(f"is longer than the limit of {most_bytes:,} bytes", offset)
        record = stream.read(length)
        if stream.read(4) != _checksum(record):
            raise CorruptRecordError("has a wrong checksum", offset)
        yield record
        offset += length + 16
