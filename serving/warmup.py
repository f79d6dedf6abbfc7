"""The requests that an export carries, to be run before it serves."""

from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError
from grpc import StatusCode

from reviewflow import tfrecord
from reviewflow.features import CLASSIFY_SIGNATURE, COLUMNS_SIGNATURE, REGRESS_SIGNATURE, TEXT
from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.protos import Message

WARMUP_FILE = "assets.extra/tf_serving_warmup_requests"
MAX_RECORDS = 1000
_TEXTS = (b"A fine film, and well acted!", b"", b"Dull. Why was it made?<br />" * 20)


def write_warmup(export: Path) -> None:
    """Give one of our exports a request of made-up texts for each of its signatures."""
    model = protos.SavedModel.FromString((export / "saved_model.pb").read_bytes())
    signatures = model.meta_graphs[0].signature_def
    logs = (_log(name, signatures[name]) for name in sorted(signatures))
    path = export / WARMUP_FILE
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(
        b"".join(tfrecord.framed(log.SerializeToString(deterministic=True)) for log in logs if log)
    )


def _log(name: str, signature: Message) -> Message | None:
    log = protos.PredictionLog()
    if name in (CLASSIFY_SIGNATURE, REGRESS_SIGNATURE):
        request = (log.classify_log if name == CLASSIFY_SIGNATURE else log.regress_log).request
        for text in _TEXTS:
            example = request.input.example_list.examples.add()
            example.features.feature[TEXT].bytes_list.value.append(text)
    elif name == COLUMNS_SIGNATURE or list(signature.inputs) == [TEXT]:
        request = log.predict_log.request
        for alias in signature.inputs:
            tensors.fill_proto(request.inputs[alias], tensors.strings(_TEXTS))
    else:
        return None
    request.model_spec.signature_name = name
    return log


def read_warmup(export: Path) -> Iterator[Message]:
    """The `PredictionLog` records of any export. Raises ServingError for a bad file."""
    path = export / WARMUP_FILE
    if not path.is_file():
        return
    try:
        with path.open("rb") as file:
            for count, record in enumerate(tfrecord.records(file, path.stat().st_size), 1):
                if count > MAX_RECORDS:
                    raise invalid(
                        f"Number of warmup records exceeds the maximum ({MAX_RECORDS}) at {path}"
                    )
                yield protos.PredictionLog.FromString(record)
    except DecodeError:
        raise invalid(f"Failed to parse warmup record {count} from {path}") from None
    except tfrecord.CorruptRecordError as error:
        raise ServingError(
            StatusCode.DATA_LOSS,
            f"Corrupted record at byte {error.offset} of {path}. "
            "It must be an uncompressed TFRecord.",
        ) from None
