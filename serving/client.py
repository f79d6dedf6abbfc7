"""A client for this server and for stock TensorFlow Serving. It imports no TensorFlow."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import grpc

from reviewflow.features import DEFAULT_MODEL_NAME, EXPLAIN_SIGNATURE, PREDICT_SIGNATURE, TEXT
from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError
from reviewflow.serving.predictions import (
    CHUNK_TEXTS,
    Explanation,
    Predictions,
    chunks_of,
    explanations,
)
from reviewflow.serving.protos import Message


@dataclass(frozen=True)
class VersionStatus:
    version: int
    state: str
    """START, LOADING, AVAILABLE, UNLOADING or END."""
    error: str = ""
    """Why it failed to load, if it did."""


class Client:
    def __init__(self, address: str, model: str = DEFAULT_MODEL_NAME, *, timeout_seconds: float = 30) -> None:
        self.model = model
        self.timeout_seconds = timeout_seconds
        self._channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)])

    def _call(self, method: str, request: Message, response: Any) -> Message:
        request.model_spec.name = self.model
        try:
            return response.FromString(self._channel.unary_unary(method)(request.SerializeToString(), timeout=self.timeout_seconds))
        except grpc.RpcError as error:
            raise ServingError(error.code(), error.details()) from None

    def predict(self, texts: Sequence[str]) -> Predictions:
        chunks = []
        for chunk in chunks_of(texts):
            request = protos.PredictRequest()
            tensors.fill_proto(request.inputs[TEXT], tensors.strings(chunk))
            response = self._call(f"/{protos.PREDICTION_SERVICE}/Predict", request, protos.PredictResponse)
            chunks.append({k: tensors.from_proto(v) for k, v in response.outputs.items()})
        return Predictions.of(chunks)

    def status(self) -> list[VersionStatus]:
        response = self._call(f"/{protos.MODEL_SERVICE}/GetModelStatus", protos.GetModelStatusRequest(), protos.GetModelStatusResponse)
        return [VersionStatus(s.version, protos.ModelVersionStatus.State.Name(s.state), s.status.error_message) for s in response.model_version_status]

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
