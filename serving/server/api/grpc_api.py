"""PredictionService and ModelService, with health and reflection."""

import ipaddress
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from reviewflow.serving import protos
from reviewflow.serving.errors import ServingError, TooLargeError, invalid
from reviewflow.serving.protos import MODEL_SERVICE, PREDICTION_SERVICE, Message
from reviewflow.serving.server.api.counting import model_name, require_few_fields
from reviewflow.serving.server.api.grpc_calls import Handler, UnaryCall, UnaryServer
from reviewflow.serving.server.api.service import REQUEST_COPIES, Service
from reviewflow.serving.server.budget import LARGE_BYTES
from reviewflow.serving.server.inference.examples import (
    prepare_classify,
    prepare_multi_inference,
    prepare_regress,
)
from reviewflow.serving.server.inference.predict import prepare_predict
from reviewflow.serving.server.inference.servable import Inference, Servable
from reviewflow.serving.server.versions.model_config import model_configs

Method = Callable[[Message, UnaryCall, int], Awaitable[Message]]
"""Also takes the bytes of the budget that the request holds."""
Prepare = Callable[[Servable, Message], Inference[Message]]


class GrpcApi:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._health = health.HealthServicer()

    def add_to(self, server: grpc.Server) -> UnaryServer:
        services: dict[str, dict[str, Method]] = {
            PREDICTION_SERVICE: {
                "Predict": self._inference("Predict", prepare_predict),
                "Classify": self._inference("Classify", prepare_classify),
                "Regress": self._inference("Regress", prepare_regress),
                "MultiInference": self._multi_inference,
                "GetModelMetadata": self._metadata,
            },
            MODEL_SERVICE: {
                "GetModelStatus": self._status,
                "HandleReloadConfigRequest": self.reload,
            },
        }
        handlers = {
            f"/{name}/{declared.name}": self._handler(
                getattr(protos, declared.input_type.name), methods[declared.name]
            )
            for name, methods in services.items()
            for declared in protos.POOL.FindServiceByName(name).methods
        }
        names = [*services, reflection.SERVICE_NAME]
        if self._service.settings.enable_grpc_healthcheck_service:
            for name in ("", "ModelService", "PredictionService", *services):
                self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
            health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
            names.append(health.SERVICE_NAME)
        for module in (health_pb2, reflection_pb2):
            protos.POOL.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
        reflection.enable_server_reflection(names, server, protos.POOL)
        return UnaryServer(server, handlers)

    def report_draining(self) -> None:
        self._health.enter_graceful_shutdown()

    def _inference(self, api: str, prepare: Prepare) -> Method:
        service, metrics = self._service, self._service.metrics

        async def method(request: Message, call: UnaryCall, held_bytes: int) -> Message:
            started, status = time.monotonic(), "CANCELLED"
            try:
                spec = _spec(request)
                response = await service.infer(
                    api, spec, prepare, request, call.deadline, held_bytes
                )
                status = "OK"
                return response
            except Exception as error:
                status = error.code.name if isinstance(error, ServingError) else "INTERNAL"
                raise
            finally:
                if metrics:
                    seconds = time.monotonic() - started
                    metrics.request(request.model_spec.name, api, "GRPC", status, seconds)

        return method

    async def _multi_inference(self, request: Message, call: UnaryCall, held_bytes: int) -> Message:
        if not request.tasks:
            raise invalid("Inference request is empty: it has no tasks.")
        spec = request.tasks[0].model_spec
        return await self._service.infer(
            "MultiInference", spec, prepare_multi_inference, request, call.deadline, held_bytes
        )

    async def _metadata(self, request: Message, *_: object) -> Message:
        if not request.metadata_field:
            raise invalid("GetModelMetadataRequest must specify at least one metadata_field")
        return self._service.manager.metadata(_spec(request), request.metadata_field)

    async def _status(self, request: Message, *_: object) -> Message:
        return self._service.manager.status(_spec(request))

    async def reload(self, request: Message, call: UnaryCall, _: int = 0) -> Message:
        if not (self._service.settings.allow_remote_reload or _is_local(call.peer())):
            raise ServingError(
                StatusCode.PERMISSION_DENIED,
                "The config can be reloaded only from this machine. To allow it from others, "
                "start the server with --allow_remote_reload.",
            )
        await self._service.manager.reload(model_configs(request.config))
        return protos.ReloadConfigResponse(status={})

    def _handler(self, request_class: Any, method: Method) -> Handler:
        service = self._service

        def read_large(serialized: bytes, *, foreign: bool) -> Message:
            if not foreign:
                limit, flag = service.settings.request_limit(ours=True)
                if len(serialized) > limit:
                    raise TooLargeError(limit, flag)
                require_few_fields(serialized, request_class.DESCRIPTOR, service.settings)
            return _parsed(request_class, serialized)

        async def handle(serialized: bytes, call: UnaryCall) -> bytes:
            if len(serialized) < LARGE_BYTES:
                response = await method(_parsed(request_class, serialized), call, 0)
            else:
                held_bytes = REQUEST_COPIES * len(serialized)
                with service.budget.holding(held_bytes):
                    foreign = service.manager.is_foreign(
                        model_name(serialized, request_class.DESCRIPTOR)
                    )
                    read = partial(read_large, serialized, foreign=foreign)
                    request = await service.reader.run(read, call.deadline)
                    response = await method(request, call, held_bytes)
            return cast(bytes, response.SerializeToString())

        return handle


def _parsed(request_class: Any, serialized: bytes) -> Message:
    try:
        return request_class.FromString(serialized)
    except DecodeError:
        raise invalid(f"The request is not a {request_class.DESCRIPTOR.full_name}.") from None


def _spec(request: Message) -> Message:
    if not request.HasField("model_spec"):
        raise invalid("Missing ModelSpec")
    return request.model_spec


def _is_local(peer: str) -> bool:
    """For a peer as gRPC names it: `unix:`, `ipv4:ADDRESS:PORT` or `ipv6:[ADDRESS]:PORT`."""
    scheme, _, address = unquote(peer).partition(":")
    if scheme not in ("ipv4", "ipv6"):
        return scheme.startswith("unix")
    ip = ipaddress.ip_address(address.rpartition(":")[0].strip("[]"))
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback
