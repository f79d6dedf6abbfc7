"""A request and its response, serialized as their part of a `PredictionLog`.

Logging may take only microseconds, so the parts are joined on the wire rather than copied into
one message.
"""

from functools import lru_cache

import numpy as np

from reviewflow.features import CLASSES, LABEL
from reviewflow.serving import protos, tensors
from reviewflow.serving.protos import Message
from reviewflow.serving.tensors import Tensors


def _number(message_class: Message, field: str) -> int:
    return int(message_class.DESCRIPTOR.fields_by_name[field].number)


PREDICT_LOG, CLASSIFY_LOG, REGRESS_LOG, MULTI_INFERENCE_LOG = (
    _number(protos.PredictionLog, f"{kind}_log")
    for kind in ("predict", "classify", "regress", "multi_inference")
)
_REQUEST, _RESPONSE = (_number(protos.PredictLog, part) for part in ("request", "response"))
_INPUTS = _number(protos.PredictRequest, "inputs")
_OUTPUTS = _number(protos.PredictResponse, "outputs")
_STRINGS, _FLOATS, _BOOLS = (
    _number(protos.TensorProto, f"{kind}_val") for kind in ("string", "float", "bool")
)
_KEY, _VALUE = 1, 2
# Their packed fields hold the same bytes as an array does.
_PACKED = {np.dtype("<f4"): _FLOATS, np.dtype(bool): _BOOLS}
_RECURRING, _FEW_STRINGS = (LABEL, CLASSES), 256


def of_messages(kind: int, request: Message, response: Message) -> bytes:
    return _joined(kind, request.SerializeToString(), response.SerializeToString())


def of_tensors(
    name: str, version: int | None, signature: str, inputs: Tensors, outputs: Tensors
) -> bytes:
    """The Predict call that a REST request amounts to."""
    request, response = _specs(name, version, signature)
    asked, answered = [request], [response]
    for alias, array in inputs.items():
        asked.append(_entry(_INPUTS, alias, array))
    for alias, array in outputs.items():
        if alias in _RECURRING and array.size <= _FEW_STRINGS and array.dtype.hasobject:
            answered.append(_recurring_entry(alias, array.shape, *array.flat))
        else:
            answered.append(_entry(_OUTPUTS, alias, array))
    return _joined(PREDICT_LOG, b"".join(asked), b"".join(answered))


def _joined(kind: int, request: bytes, response: bytes) -> bytes:
    first, second = _head(_REQUEST, len(request)), _head(_RESPONSE, len(response))
    size = len(first) + len(request) + len(second) + len(response)
    return b"".join((_head(kind, size), first, request, second, response))


@lru_cache(maxsize=1 << 15)
def _head(field: int, length: int) -> bytes:
    """What comes before a field's content: its tag and length, as varints."""
    head = bytearray()
    for value in (field << 3 | 2, length):
        while value >= 0x80:
            head.append(value & 0x7F | 0x80)
            value >>= 7
        head.append(value)
    return bytes(head)


@lru_cache(maxsize=256)
def _specs(name: str, version: int | None, signature: str) -> tuple[bytes, bytes]:
    asked = {"name": name, "signature_name": signature}
    answered = asked | ({} if version is None else {"version": {"value": version}})
    return (
        protos.PredictRequest(model_spec=asked).SerializeToString(),
        protos.PredictResponse(model_spec=answered).SerializeToString(),
    )


def _entry(field: int, alias: str, array: np.ndarray) -> bytes:
    """One item of a map of tensors."""
    dtype = array.dtype
    if dtype in _PACKED:
        content = array.tobytes()
    elif dtype.hasobject:
        content = b"".join([_head(_STRINGS, len(value)) + value for value in array.flat])
    else:
        tensors.fill_proto(proto := protos.TensorProto(), array)
        proto.ClearField("tensor_shape")
        content = proto.SerializeToString()
    return _entry_head(field, alias, dtype, array.shape, len(content)) + content


@lru_cache(maxsize=1 << 13)
def _entry_head(
    field: int, alias: str, dtype: np.dtype, shape: tuple[int, ...], size: int
) -> bytes:
    tensor = tensors.header(dtype, shape)
    tensor += _head(_PACKED[dtype], size) if dtype in _PACKED else b""
    key = alias.encode()
    entry = _head(_KEY, len(key)) + key + _head(_VALUE, len(tensor) + size) + tensor
    return _head(field, len(entry) + size) + entry


@lru_cache(maxsize=1024)
def _recurring_entry(alias: str, shape: tuple[int, ...], *values: bytes) -> bytes:
    return _entry(_OUTPUTS, alias, tensors.strings(values).reshape(shape))
