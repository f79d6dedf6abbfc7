"""The requests that an export carries, to be run before it serves."""

import struct
from collections.abc import Iterator
from pathlib import Path

import google_crc32c
from google.protobuf.message import DecodeError
from grpc import StatusCode

from reviewflow.features import CLASSIFY_SIGNATURE, REGRESS_SIGNATURE, TEXT
from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.protos import Message

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"
MAX_RECORDS = 1000
_TEXTS = (b"A fine film, and well acted!", b"", b"Dull. Why was it made?<br />" * 20)
_HEADER = struct.Struct("<QI")

protos.load("tensorflow/core/protobuf/saved_model.proto")
_SavedModel = protos.message_class("tensorflow.SavedModel")


def write_warmup(export: Path) -> None:
    """Give one of our exports a request of made-up texts for each of its signatures."""
    model = _SavedModel.FromString((export / "saved_model.pb").read_bytes())
    signatures = model.meta_graphs[0].signature_def
    logs = (_log(name, signatures[name]) for name in sorted(signatures))
    path = export / WARMUP_FILE
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(_framed(log.SerializeToString()) for log in logs if log))


def _log(name: str, signature: Message) -> Message | None:
    log = protos.PredictionLog()
    if name in (CLASSIFY_SIGNATURE, REGRESS_SIGNATURE):
        request = (log.classify_log if name == CLASSIFY_SIGNATURE else log.regress_log).request
        for text in _TEXTS:
            example = request.input.example_list.examples.add()
            example.features.feature[TEXT].bytes_list.value.append(text)
    elif list(signature.inputs) == [TEXT]:
        request = log.predict_log.request
        tensors.fill_proto(request.inputs[TEXT], tensors.strings(_TEXTS))
    else:
        return None
    request.model_spec.signature_name = name
    return log


def read_warmup(export: Path) -> Iterator[Message]:
    """The `PredictionLog` records of any export. Raises ServingError for a bad file."""
    path = export / WARMUP_FILE
    if not path.is_file():
        return
    for count, record in enumerate(_records(path), 1):
        if count > MAX_RECORDS:
            raise invalid(f"Number of warmup records exceeds the maximum ({MAX_RECORDS}) at {path}")
        try:
            yield protos.PredictionLog.FromString(record)
        except DecodeError:
            raise invalid(f"Failed to parse warmup record {count} from {path}") from None


# TFRecord framing. TensorFlow's own reader and writer come only with its Python package.
def _records(path: Path) -> Iterator[bytes]:
    content, start = path.read_bytes(), 0
    while start < len(content):
        length = int.from_bytes(content[start : start + 8], "little")
        record = content[start + _HEADER.size : start + _HEADER.size + length]
        framed = _framed(record)
        if not content.startswith(framed, start):
            raise ServingError(
                StatusCode.DATA_LOSS,
                f"Corrupted record at byte {start} of {path}. It must be an uncompressed TFRecord.",
            )
        yield record
        start += len(framed)


def _framed(record: bytes) -> bytes:
    header = _HEADER.pack(len(record), _checksum(len(record).to_bytes(8, "little")))
    return header + record + _checksum(record).to_bytes(4, "little")


def _checksum(content: bytes) -> int:
    crc: int = google_crc32c.value(content)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
