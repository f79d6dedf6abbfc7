"""The REST API and the metrics page."""

import asyncio
import math
import re
import time
import zlib
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from aiohttp import web
from grpc import StatusCode

from reviewflow.serving import protos
from reviewflow.serving.errors import ServingError, TooLargeError, as_serving_error, invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.api import json_requests, json_responses
from reviewflow.serving.server.api.counting import require_few_json_values
from reviewflow.serving.server.api.service import REQUEST_COPIES, Service
from reviewflow.serving.server.budget import LARGE_BYTES
from reviewflow.serving.server.inference import exchange
from reviewflow.serving.server.inference.examples import prepare_classify, prepare_regress
from reviewflow.serving.server.inference.predict import check_predict_method
from reviewflow.serving.server.inference.servable import ROW_VERSIONS, Inference, Servable
from reviewflow.serving.tensors import Tensors

_ROUTE = re.compile(
    r"(?i:/v1/models)(?:/(?P<name>[^/:]+))?"
    r"(?:(?i:/versions/)(?P<version>[0-9]+)|(?i:/labels/)(?P<label>[^/:]+))?"
    r"(?::(?P<verb>predict|classify|regress)|(?P<metadata>(?i:/metadata)))?"
)
_HTTP_CODES = {
    StatusCode[name]: http_code
    for http_code, names in {
        400: "INVALID_ARGUMENT FAILED_PRECONDITION OUT_OF_RANGE",
        401: "UNAUTHENTICATED",
        403: "PERMISSION_DENIED",
        404: "NOT_FOUND",
        409: "ALREADY_EXISTS ABORTED",
        429: "RESOURCE_EXHAUSTED",
        499: "CANCELLED",
        500: "UNKNOWN INTERNAL DATA_LOSS",
        501: "UNIMPLEMENTED",
        503: "UNAVAILABLE",
        504: "DEADLINE_EXCEEDED",
    }.items()
    for name in names.split()
}
_CORS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "POST, GET",
    "Access-Control-Allow-Headers": "Content-Type",
}
_EXAMPLE_CALLS = {
    "classify": (protos.ClassificationRequest, prepare_classify, json_responses.classifications),
    "regress": (protos.RegressionRequest, prepare_regress, json_responses.regressions),
}
_STALLED_UPLOAD_SECONDS = 30
_FEW_VALUES = 4096
LIVENESS_PATH, READINESS_PATH = "/healthz", "/readyz"


class RestApi:
    def __init__(self, service: Service, metrics_path: str | None) -> None:
        self._service = service
        self._settings = settings = service.settings
        self._metrics_path = metrics_path
        cors = _CORS if settings.rest_api_enable_cors_support else {}
        self._headers = {"Content-Type": "application/json", **cors}
        timeout_ms = settings.rest_api_timeout_in_ms
        self._timeout_seconds = timeout_ms / 1000 if timeout_ms > 0 else math.inf
        self._uploading_bytes = 0

    async def handle(self, request: web.BaseRequest) -> web.Response:
        path, metrics = request.raw_path, self._service.metrics
        if metrics and request.path == self._metrics_path:
            return web.Response(body=metrics.page(), content_type="text/plain")
        if request.path in (LIVENESS_PATH, READINESS_PATH):
            well = request.path == LIVENESS_PATH or self._service.manager.is_ready()
            return web.Response(status=200 if well else 503, text="ok" if well else "no model")
        if path[:4].lower() != "/v1/":
            return web.Response(status=404, text="Not Found")
        if request.method == "OPTIONS":
            allowed = re.search("https?://", request.headers.get("Origin", ""))
            return web.Response(status=200 if allowed else 400, headers=self._headers)
        started, code, status = time.monotonic(), 200, "OK"
        spec, api = protos.ModelSpec(), ""
        try:
            api = _route(request.method, path, spec)
            body = await self._answer(api, spec, request)
        except Exception as raised:
            error = as_serving_error(raised)
            code = 413 if isinstance(error, TooLargeError) else _HTTP_CODES[error.code]
            status, body = error.code.name, json_responses.document({"error": error.message})
            del error  # else it, its traceback and the body would await the garbage collector
        if metrics:
            metrics.request(spec.name, api, "REST", status, time.monotonic() - started)
        return web.Response(body=body, status=code, headers=self._headers)

    async def _answer(self, api: str, spec: Message, request: web.BaseRequest) -> bytes:
        service = self._service
        if api == "status":
            return json_responses.status(service.manager.status(spec))
        if api == "metadata":
            return json_responses.metadata(service.manager.metadata(spec))
        ours = not service.manager.is_foreign(spec.name)
        body = await self._body(request, *self._settings.request_limit(ours=ours))
        deadline = time.monotonic() + self._timeout_seconds
        prepare = _prepare_predict if api == "predict" else _prepare_examples
        if _is_small(body):
            return await service.infer(api.title(), spec, prepare, _read(api, body), deadline)

        def read_large() -> Any:
            if ours:
                require_few_json_values(body, self._settings)
            return _read(api, body)

        held_bytes = REQUEST_COPIES * max(len(body), LARGE_BYTES)
        with service.budget.holding(held_bytes):
            sent = await service.reader.run(read_large, deadline)
            return await service.infer(api.title(), spec, prepare, sent, deadline, held_bytes)

    async def _body(self, request: web.BaseRequest, limit: int, flag: str) -> bytes:
        if (request.content_length or 0) > limit:
            raise TooLargeError(limit, flag)
        content = request.content
        body = content.read_nowait() if content.is_eof() else await self._upload(request, limit)
        if len(body) > limit:
            raise TooLargeError(limit, flag)
        if request.headers.get("Content-Encoding", "").lower() != "gzip":
            return body
        inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        try:
            body = await asyncio.to_thread(inflater.decompress, body, limit + 1)
        except zlib.error as error:
            raise invalid(f"JSON Parse error: The body is not gzip: {error}") from None
        if len(body) > limit or not inflater.eof:
            raise invalid(
                "JSON Parse error: The gzip body is cut short, or inflates past the limit of "
                f"{limit} bytes that --{flag} sets."
            )
        return body

    async def _upload(self, request: web.BaseRequest, limit: int) -> bytes:
        """A body that is still arriving, up to just past the limit."""
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        chunks, size = [], 0
        try:
            while size <= limit and not request.content.at_eof():
                async with asyncio.timeout(_STALLED_UPLOAD_SECONDS):
                    chunks.append(await request.content.readany())
                size += len(chunks[-1])
                self._uploading_bytes += len(chunks[-1])
                if size >= LARGE_BYTES and self._uploading_bytes > self._settings.max_pending_bytes:
                    message = "Too much is being uploaded at once. Try again shortly."
                    raise ServingError(StatusCode.UNAVAILABLE, message)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise invalid("The request's body stopped arriving, or is badly framed.") from None
        finally:
            self._uploading_bytes -= size
        return b"".join(chunks)


def _route(method: str, path: str, spec: Message) -> str:
    """The name of the call. Fills `spec`."""
    match = _ROUTE.fullmatch(path)
    verb = match and match["verb"]
    if not match or method != ("POST" if verb else "GET") or (verb and not match["name"]):
        raise invalid(f"Malformed request: {method} {path}")
    if not match["name"]:
        raise invalid("Missing model name in request.")
    spec.name = _as_utf8(unquote(match["name"]))
    if version := match["version"]:
        if len(version) > 100 or int(version) >= 2**63:
            raise invalid(f"Failed to convert version: {version} to numeric.")
        spec.version.value = int(version)
    elif match["label"]:
        spec.version_label = _as_utf8(unquote(match["label"]))
    return verb or ("metadata" if match["metadata"] else "status")


def _as_utf8(name: str) -> str:
    """Protobuf strings must be UTF-8."""
    return name.encode(errors="replace").decode()


def _is_small(body: bytes) -> bool:
    if not _FEW_VALUES <= len(body) < LARGE_BYTES:
        return len(body) < LARGE_BYTES
    return sum(map(body.count, (b",", b"[", b"{"))) < _FEW_VALUES


def _read(api: str, body: bytes) -> Any:
    """A predict call's document, or another call's name and message."""
    document = json_requests.parse_body(body)
    if api == "predict":
        return document
    message = _EXAMPLE_CALLS[api][0]()
    message.model_spec.signature_name = _as_utf8(document.get("signature_name", ""))
    json_requests.fill_examples(message, document)
    return api, message


def _prepare_examples(model: Servable, sent: Any) -> Inference[bytes]:
    api, message = sent
    _, prepare, write = _EXAMPLE_CALLS[api]
    inference = prepare(model, message)
    finish = inference.finish
    return replace(inference, finish=lambda values: write(finish(values), values.get(ROW_VERSIONS)))


def _prepare_predict(model: Servable, document: Any) -> Inference[bytes]:
    named = document.get("signature_name", "")
    name = model.signature_for(named, json_requests.input_names(document))
    signature = model.signatures.get(name)
    if signature is None:
        raise invalid(f'Serving signature name: "{name}" not found in signature def')
    check_predict_method(model, signature)
    inputs = json_requests.predict_inputs(document, signature)
    in_rows = "instances" in document
    write = json_responses.predict_rows if in_rows else json_responses.predict_columns
    # It takes many times the memory of the tensors, which alone count against the queue's bound.
    document.clear()

    def finish(values: Tensors) -> bytes:
        return write(signature.by_alias(values))

    def logged(values: Tensors) -> bytes:
        version, outputs = model.version_of(values), signature.by_alias(values)
        return exchange.of_tensors(model.name, version, name, inputs, outputs)

    feeds = {signature.inputs[alias]: array for alias, array in inputs.items()}
    return Inference((signature,), feeds, signature.fetches, finish, logged)
