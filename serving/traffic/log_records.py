"""Reads logged requests: the texts that they hold, and what was answered."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from google.protobuf.message import DecodeError

from reviewflow import tfrecord
from reviewflow.features import CLASSES, COLUMNS_SIGNATURE, PREDICT_SIGNATURE, TEXT, TEXT_SEPARATOR
from reviewflow.serving import protos, tensors
from reviewflow.serving.protos import Message
from reviewflow.serving.tensors import Tensors

_ANSWERING = (PREDICT_SIGNATURE, COLUMNS_SIGNATURE)


def read_log(path: Path) -> Iterator[Message]:
    """`PredictionLog` records, up to any that a server is still writing or left cut short."""
    parse = protos.PredictionLog.FromString
    with (
        suppress(FileNotFoundError, tfrecord.CorruptRecordError, DecodeError),
        path.open("rb", buffering=1 << 20) as file,
    ):
        yield from map(parse, tfrecord.records(file, path.stat().st_size))


def texts_in(log: Message, columns: Sequence[str] = ()) -> Sequence[bytes]:
    """A request's texts. Inputs by column are joined in the order of `columns`."""
    kind = log.WhichOneof("log_type")
    if kind == "predict_log":
        inputs = log.predict_log.request.inputs
        if len(inputs) == 1:
            return _strings(inputs[TEXT]) if TEXT in inputs else ()
        names = columns if set(columns) == set(inputs) else sorted(inputs)
        rows = zip(*(_strings(inputs[name]) for name in names), strict=False)
        return list(map(TEXT_SEPARATOR.encode().join, rows))
    if kind not in ("classify_log", "regress_log", "multi_inference_log"):
        return ()
    source = getattr(log, kind).request.input
    shared = text_of(source.example_list_with_context.context)
    examples = source.example_list.examples or source.example_list_with_context.examples
    return [text_of(example) or shared for example in examples]


def text_of(example: Message) -> bytes:
    features = example.features.feature  # to look up an absent key would add it
    return b"".join(features[TEXT].bytes_list.value[:1]) if TEXT in features else b""


def _strings(proto: Message) -> Sequence[bytes]:
    values, dimensions = proto.string_val, proto.tensor_shape.dim
    if len(dimensions) == 1 and dimensions[0].size == len(values):
        return values
    return tensors.from_proto(proto).ravel().tolist() if proto.dtype == tensors.DT_STRING else ()


def answers_in(log: Message) -> tuple[Tensors, int | None]:
    """The outputs of a call for predictions, and the version if just one gave them."""
    response = log.predict_log.response
    if response.model_spec.signature_name not in _ANSWERING:
        return {}, None
    wanted = set(response.outputs) - {CLASSES}  # they only repeat the card's
    outputs = {name: tensors.from_proto(response.outputs[name]) for name in wanted}
    return outputs, response.model_spec.version.value or None
