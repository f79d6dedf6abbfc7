"""Clients for this server and for stock TensorFlow Serving. They import no TensorFlow."""

import asyncio
import random
import re
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import grpc
from grpc import StatusCode

from reviewflow.features import DEFAULT_MODEL_NAME, EXPLAIN_SIGNATURE, PREDICT_SIGNATURE, TEXT
from reviewflow.frames import Frame
from reviewflow.serving import protos, tensors
from reviewflow.serving.columns import METADATA_FIELD, served_columns
from reviewflow.serving.errors import ServingError
from reviewflow.serving.predictions import Explanation, Predictions, explanations
from reviewflow.serving.protos import Message
from reviewflow.serving.texts import Columns, Given, Texts
from reviewflow.serving.work import RUN_TEXTS, cuts

_PREDICT = f"/{protos.PREDICTION_SERVICE}/Predict"
_METADATA = f"/{protos.PREDICTION_SERVICE}/GetModelMetadata"
_STATUS = f"/{protos.MODEL_SERVICE}/GetModelStatus"
_LOOPBACK = re.compile(r"(localhost|127\.[0-9.]+|\[::1\]):[0-9]+")
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2
# The bytes of text in a call's first request, and the most in any.
_CHUNK_BYTES = {PREDICT_SIGNATURE: (1 << 16, 1 << 20), EXPLAIN_SIGNATURE: (1 << 13, 1 << 16)}
_EXPLAINED_TEXTS = 32
"""Few, since every explanation is padded to its request's longest."""


@dataclass(frozen=True)
class VersionStatus:
    version: int
    state: str
    """START, LOADING, AVAILABLE, UNLOADING or END."""
    error: str = ""
    """Why it failed to load, if it did."""


Result = TypeVar("Result")


class _Calls:
    """The logic of both clients, as coroutines. They differ only in `_send`."""

    def __init__(
        self,
        address: str = "localhost:8500",
        model: str = DEFAULT_MODEL_NAME,
        *,
        version: int | None = None,
        label: str | None = None,
        timeout_seconds: float = 30,
        retries: int = 4,
        chunk_size: int = RUN_TEXTS,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        """`timeout_seconds` is each chunk's deadline, its retries included.

        Only UNAVAILABLE is retried. `version` or `label` pins a version; by default the
        newest answers. Calls raise ServingError, whose `code` is the gRPC status.
        """
        if version is not None and label is not None:
            raise ValueError("Give a version or a label, not both.")
        if chunk_size < 1 or retries < 0 or timeout_seconds <= 0:
            raise ValueError(
                "chunk_size and timeout_seconds must be positive, and retries at least 0."
            )
        self.address = address
        self.model = model
        self._spec = protos.ModelSpec(
            name=model, version=None if version is None else {"value": version}, version_label=label
        )
        self._timeout_seconds = timeout_seconds
        self._retries = retries
        self._chunk_size = chunk_size
        self._credentials = credentials
        self._channel: Any = None

    def _open(self, flavour: Any) -> Any:
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_http_proxy", int(not _LOOPBACK.fullmatch(self.address))),
            # Else gRPC would not try to connect again until the retries were used up.
            ("grpc.initial_reconnect_backoff_ms", int(_FIRST_PAUSE_SECONDS * 1000)),
            ("grpc.max_reconnect_backoff_ms", 1000),
        ]
        if self._credentials:
            return flavour.secure_channel(self.address, self._credentials, options)
        return flavour.insecure_channel(self.address, options)

    async def _send(self, method: str, request: bytes, pause: float, timeout: float) -> bytes:
        raise NotImplementedError

    async def _call(self, method: str, request: Message) -> bytes:
        serialized, pause = request.SerializeToString(), 0.0
        deadline = time.monotonic() + self._timeout_seconds
        attempt = 0
        while True:
            try:
                remaining = deadline - time.monotonic() - pause
                return await self._send(method, serialized, pause, remaining)
            except grpc.RpcError as error:
                code = error.code()
                pause = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
                pause *= random.uniform(1, 1.5)
                attempt += 1
                spent = attempt > self._retries or time.monotonic() + pause >= deadline
                if code != StatusCode.UNAVAILABLE or spent:
                    message = f"{self.address} answered {code.name}: {error.details()}"
                    if "failed to connect" in message:
                        message = f"No server answers at {self.address}: {error.details()}"
                    raise ServingError(code, message) from None

    async def _outputs(self, signature: str, texts: list[bytes]) -> tuple[tensors.Tensors, int]:
        request = protos.PredictRequest(model_spec=self._spec)
        request.model_spec.signature_name = signature
        tensors.fill_proto(request.inputs[TEXT], tensors.strings(texts))
        response = protos.PredictResponse.FromString(await self._call(_PREDICT, request))
        outputs = {name: tensors.from_proto(value) for name, value in response.outputs.items()}
        return outputs, response.model_spec.version.value

    async def _in_chunks(
        self,
        signature: str,
        texts: Texts,
        most_texts: int,
        read: Callable[[tensors.Tensors, int], Result],
    ) -> list[Result]:
        """Requests grow while they are answered quickly, so a slow model still meets deadlines."""
        encoded, start, parts = texts.encoded(), 0, []
        size, most_bytes = _CHUNK_BYTES[signature]
        while window := encoded[start : start + most_texts]:
            chunk = window[next(cuts([*map(len, window)], most_texts, size))]
            sent = time.monotonic()
            parts.append(read(*await self._outputs(signature, chunk)))
            share = (time.monotonic() - sent) / self._timeout_seconds
            if share < 1 / 32:
                size = min(4 * size, most_bytes)
            elif share > 1 / 4:
                size = sum(map(len, chunk)) // 2
            start += len(chunk)
        return parts

    async def _texts(self, given: Given, text: Columns) -> Texts:
        frame = Frame.of(given)
        return Texts.of(given, text, await self._text_columns() if frame and not text else ())

    async def _predict(self, given: Given, text: Columns) -> Predictions:
        texts = await self._texts(given, text)
        parts = await self._in_chunks(
            PREDICT_SIGNATURE,
            texts,
            self._chunk_size,
            lambda outputs, version: Predictions.of(outputs, version=version),
        )
        return Predictions.joined(parts).laid_out_as(texts)

    async def _explain(self, given: Given, text: Columns) -> list[Explanation]:
        texts = await self._texts(given, text)
        parts = await self._in_chunks(
            EXPLAIN_SIGNATURE, texts, _EXPLAINED_TEXTS, lambda outputs, _: explanations(outputs)
        )
        return [found or [] for found in texts.spread([one for part in parts for one in part])]

    async def _text_columns(self) -> list[str]:
        async def ask(field: str) -> bytes:
            request = protos.GetModelMetadataRequest(model_spec=self._spec, metadata_field=[field])
            return await self._call(_METADATA, request)

        try:
            answer = await ask(METADATA_FIELD)
        except ServingError as error:
            if error.code != StatusCode.INVALID_ARGUMENT:
                raise
            answer = await ask("signature_def")  # all that a stock server knows
        return served_columns(protos.GetModelMetadataResponse.FromString(answer))

    async def _status(self) -> list[VersionStatus]:
        answer = await self._call(_STATUS, protos.GetModelStatusRequest(model_spec=self._spec))
        state_name = protos.ModelVersionStatus.State.Name
        return [
            VersionStatus(entry.version, state_name(entry.state), entry.status.error_message)
            for entry in protos.GetModelStatusResponse.FromString(answer).model_version_status
        ]


def _to_its_end(call: Coroutine[Any, Any, Result]) -> Result:
    """`Client._send` blocks and never suspends, so one step needs no event loop and is enough."""
    try:
        call.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("A blocking call was suspended.")


class Client(_Calls):
    """Thread-safe. Keep one for the life of the program: it reuses its connection."""

    def predict(self, texts: Given, *, text: Columns = None) -> Predictions:
        """Any number of texts, or a table's rows, sent in chunks and answered in order."""
        return _to_its_end(self._predict(texts, text))

    def explain(self, texts: Given, *, text: Columns = None) -> list[Explanation]:
        return _to_its_end(self._explain(texts, text))

    def text_columns(self) -> list[str]:
        """The columns that the model was trained on, in order, as far as the server knows."""
        return _to_its_end(self._text_columns())

    def status(self) -> list[VersionStatus]:
        """Every version that the server has seen, highest first."""
        return _to_its_end(self._status())

    async def _send(self, method: str, request: bytes, pause: float, timeout: float) -> bytes:
        self._channel = channel = self._channel or self._open(grpc)
        if pause:
            time.sleep(pause)
        return channel.unary_unary(method)(request, timeout=timeout)

    def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Calls):
    """`Client` for asyncio. Use it on one event loop."""

    async def predict(self, texts: Given, *, text: Columns = None) -> Predictions:
        return await self._predict(texts, text)

    async def explain(self, texts: Given, *, text: Columns = None) -> list[Explanation]:
        return await self._explain(texts, text)

    async def text_columns(self) -> list[str]:
        return await self._text_columns()

    async def status(self) -> list[VersionStatus]:
        return await self._status()

    async def _send(self, method: str, request: bytes, pause: float, timeout: float) -> bytes:
        self._channel = channel = self._channel or self._open(grpc.aio)
        if pause:
            await asyncio.sleep(pause)
        return await channel.unary_unary(method)(request, timeout=timeout)

    async def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
