"""The path of an inference request, whichever protocol brought it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from grpc import StatusCode

from reviewflow.serving.errors import ServingError
from reviewflow.serving.protos import Message
from reviewflow.serving.server.api.metrics import Metrics
from reviewflow.serving.server.inference.limits import check_texts
from reviewflow.serving.server.inference.servable import Inference, Response, Servable
from reviewflow.serving.server.versions.manager import Manager
from reviewflow.serving.settings import ServerSettings

Request = TypeVar("Request")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    settings: ServerSettings
    manager: Manager
    metrics: Metrics | None

    async def infer(
        self,
        api: str,
        spec: Message,
        prepare: Callable[[Servable, Request], Inference[Response]],
        request: Request,
        deadline: float,
    ) -> Response:
        loaded = self.manager.find(spec)
        model = loaded.model
        inference = prepare(model, request)
        alone = model.card is not None and not check_texts(model, inference)
        started = time.monotonic()
        values = await loaded.scheduler.run(
            inference.feeds, inference.fetches, deadline, alone=alone
        )
        seconds = time.monotonic() - started
        response = inference.finish(values)
        if self.metrics:
            self.metrics.runtime(model.name, api, seconds)
            for signature in inference.signatures if model.card else ():
                self.metrics.predictions(model, signature, values)
        return response


def as_serving_error(error: Exception) -> ServingError:
    """What the caller is told. A fault of ours is also logged."""
    if isinstance(error, ServingError):
        return error
    _log.error("A request failed unexpectedly.", exc_info=error)
    return ServingError(StatusCode.INTERNAL, f"{type(error).__name__}: {error}")
