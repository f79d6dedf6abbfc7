"""A TensorFlow Lite file, behind the interface of a session. Importing this imports TensorFlow."""

import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from tensorflow.lite.tools import flatbuffer_utils

from reviewflow.features import PREDICT_SIGNATURE
from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import invalid
from reviewflow.serving.protos import Message


class LiteSession:
    """Runs one request at a time, and to its end whatever its deadline."""

    def __init__(self, file: Path) -> None:
        content = file.read_bytes()
        try:
            with warnings.catch_warnings(action="ignore"):
                self._interpreter = tf.lite.Interpreter(model_content=content)
        except ValueError as error:
            raise invalid(f"{file} is not a TensorFlow Lite model: {error}") from None
        self._lock = threading.Lock()
        self._inputs = _by_name(self._interpreter.get_input_details())
        self._outputs = _by_name(self._interpreter.get_output_details())
        self.signatures = _stored_signatures(content) or self._own_signatures()

    def _own_signatures(self) -> dict[str, Message]:
        runners = map(
            self._interpreter.get_signature_runner, self._interpreter.get_signature_list()
        )
        sides = [(r.get_input_details(), r.get_output_details()) for r in runners]
        # Only the first subgraph is run, and with one signature that is the signature's.
        inputs, outputs = sides[0] if len(sides) == 1 else (self._inputs, self._outputs)
        signature = protos.SignatureDefMap().signature_def[PREDICT_SIGNATURE]
        signature.method_name = "tensorflow/serving/predict"
        for infos, details in ((signature.inputs, inputs), (signature.outputs, outputs)):
            for alias, detail in details.items():
                infos[alias].name = detail["name"]
                infos[alias].dtype = tf.as_dtype(detail["dtype"]).as_datatype_enum
                for size in detail["shape_signature"].tolist():
                    infos[alias].tensor_shape.dim.add(size=size)
        return {PREDICT_SIGNATURE: signature}

    def run(
        self, feeds: tensors.Tensors, fetches: tuple[str, ...], timeout_seconds: float | None = None
    ) -> list[np.ndarray]:
        interpreter = self._interpreter
        with self._lock:
            try:
                inputs = {self._inputs[_plain(name)]["index"]: v for name, v in feeds.items()}
                for index, array in inputs.items():
                    interpreter.resize_tensor_input(index, array.shape)
                interpreter.allocate_tensors()
                for index, array in inputs.items():
                    interpreter.set_tensor(index, array)
                interpreter.invoke()
                return [interpreter.get_tensor(self._outputs[_plain(n)]["index"]) for n in fetches]
            except (KeyError, ValueError, RuntimeError) as error:
                raise invalid(f"TensorFlow Lite cannot run this request: {error}") from None

    def cancel(self) -> None:
        """The interpreter cannot be interrupted."""

    def close(self) -> None:
        self._interpreter = None


def _plain(name: str) -> str:
    return name.removesuffix(":0")


def _by_name(details: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {_plain(detail["name"]): detail for detail in details}


def _stored_signatures(content: bytes) -> dict[str, Message]:
    """The `SignatureDef`s that TensorFlow Serving's tools put in a file's metadata."""
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    signatures = protos.SignatureDefMap().signature_def
    for entry in model.metadata or ():
        if entry.name == b"signature_defs_metadata":
            stored = flexbuffers.GetRoot(bytes(model.buffers[entry.buffer].data)).AsMap
            for key in stored.Keys:
                signatures[key.AsKey].ParseFromString(bytes(stored[key.AsKey].AsStringBytes))
    return dict(signatures)
