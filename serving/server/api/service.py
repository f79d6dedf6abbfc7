"""The path of an inference request, whichever protocol brought it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from reviewflow.serving.protos import Message
from reviewflow.serving.server.api.metrics import Metrics
from reviewflow.serving.server.inference.limits import check_texts
from reviewflow.serving.server.inference.servable import Inference, Response, Servable
from reviewflow.serving.server.versions.manager import Manager
from reviewflow.serving.settings import ServerSettings

Sent = TypeVar("Sent")


@dataclass(frozen=True)
class Service:
    settings: ServerSettings
    manager: Manager
    metrics: Metrics | None

    async def infer(
        self,
        api: str,
        spec: Message,
        prepare: Callable[[Servable, Sent], Inference[Response]],
        request: Sent,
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
