"""The REST API and the metrics page."""

import asyncio
import json
import math
import re
import time
import zlib
from typing import Any
from urllib.parse import unquote

from aiohttp import web
from grpc import StatusCode

from reviewflow.features import PREDICT_SIGNATURE
from reviewflow.serving import protos
from reviewflow.serving.errors import ServingError, as_serving_error, invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.api import json_requests, json_responses
from reviewflow.serving.server.api.service import Service
from reviewflow.serving.server.inference.examples import prepare_classify, prepare_regress
from reviewflow.serving.server.inference.predict import check_predict_method
from reviewflow.serving.server.inference.servable import Inference, Servable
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


class _TooLargeError(ServingError):
    """HTTP has a code for this, while the one for RESOURCE_EXHAUSTED invites a retry."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            StatusCode.RESOURCE_EXHAUSTED,
            f"The request is larger than the limit of {limit} bytes. Send less at a time, or "
            "raise --max_message_bytes.",
        )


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
        if path[:4].lower() != "/v1/":
            return web.Response(status=404, text="Not Found")
        if request.method == "OPTIONS":
            allowed = re.search("https?://", request.headers.get("Origin", ""))
            return web.Response(status=200 if allowed else 400, headers=self._headers)
        started, code, status = time.monotonic(), 200, "OK"
        spec, api = protos.ModelSpec(), ""
        try:
            api = _route(request.method, path, spec)
            text = await self._answer(api, spec, request)
        except Exception as raised:
            error = as_serving_error(raised)
            code = 413 if isinstance(error, _TooLargeError) else _HTTP_CODES[error.code]
            status, text = error.code.name, json.dumps({"error": error.message})
            del error  # else it, its traceback and the body would await the garbage collector
        if metrics:
            metrics.request(spec.name, api, "REST", status, time.monotonic() - started)
        body = f"{text}\n".encode(errors="surrogateescape")
        return web.Response(body=body, status=code, headers=self._headers)

    async def _answer(self, api: str, spec: Message, request: web.BaseRequest) -> str:
        service = self._service
        if api == "status":
            return json_responses.status(service.manager.status(spec))
        if api == "metadata":
            return json_responses.metadata(service.manager.metadata(spec))
        document = json_requests.parse_body(await self._body(request))
        deadline = time.monotonic() + self._timeout_seconds
        if api == "predict":
            return await service.infer("Predict", spec, _prepare_predict, document, deadline)
        request_class, prepare, write = _EXAMPLE_CALLS[api]
        message = request_class()
        message.model_spec.signature_name = _as_utf8(document.get("signature_name", ""))
        json_requests.fill_examples(message, document)
        del document
        return write(await service.infer(api.title(), spec, prepare, message, deadline))

    async def _body(self, request: web.BaseRequest) -> bytes:
        limit = self._settings.max_message_bytes
        if (request.content_length or 0) > limit:
            raise _TooLargeError(limit)
        content = request.content
        body = content.read_nowait() if content.is_eof() else await self._upload(request)
        if len(body) > limit:
            raise _TooLargeError(limit)
        if request.headers.get("Content-Encoding", "").lower() != "gzip":
            return body
        inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        try:
            body = inflater.decompress(body, limit + 1)
        except zlib.error as error:
            raise invalid(f"JSON Parse error: The body is not gzip: {error}") from None
        if len(body) > limit or not inflater.eof:
            raise invalid(
                "JSON Parse error: The gzip body is cut short, or inflates past the limit of "
                f"{limit} bytes that --max_message_bytes sets."
            )
        return body

    async def _upload(self, request: web.BaseRequest) -> bytes:
        """A body that is still arriving, up to just past the limit."""
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        chunks, size = [], 0
        try:
            while size <= self._settings.max_message_bytes and not request.content.at_eof():
                async with asyncio.timeout(_STALLED_UPLOAD_SECONDS):
                    chunks.append(await request.content.readany())
                size += len(chunks[-1])
                self._uploading_bytes += len(chunks[-1])
                if self._uploading_bytes > self._settings.max_pending_bytes:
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


def _prepare_predict(model: Servable, document: dict[str, Any]) -> Inference[str]:
    name = document.get("signature_name") or PREDICT_SIGNATURE
    signature = model.signatures.get(name)
    if signature is None:
        raise invalid(f'Serving signature name: "{name}" not found in signature def')
    check_predict_method(model, signature)
    inputs = json_requests.predict_inputs(document, signature)
    in_rows = "instances" in document
    write = json_responses.predict_rows if in_rows else json_responses.predict_columns
    # It takes many times the memory of the tensors, which alone count against the queue's bound.
    document.clear()

    def finish(values: Tensors) -> str:
        return write(signature.by_alias(values))

    feeds = {signature.inputs[alias]: array for alias, array in inputs.items()}
    return Inference((signature,), feeds, signature.fetches, finish)
