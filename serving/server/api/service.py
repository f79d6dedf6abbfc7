"""The path of an inference request, whichever protocol brought it."""

import time
from collections.abc import Callable
from typing import TypeVar

from grpc import StatusCode

from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.api.metrics import Metrics
from reviewflow.serving.server.aside import Aside
from reviewflow.serving.server.budget import Budget
from reviewflow.serving.server.inference.answers import answers_of
from reviewflow.serving.server.inference.limits import Work, weigh
from reviewflow.serving.server.inference.servable import Inference, Response, Servable
from reviewflow.serving.server.traffic.canaries import Canaries
from reviewflow.serving.server.traffic.canary import Part
from reviewflow.serving.server.traffic.request_logs import RequestLogs
from reviewflow.serving.server.versions.manager import Manager
from reviewflow.serving.settings import ServerSettings

Sent = TypeVar("Sent")

REQUEST_COPIES = 3
"""A large request is held as it came, as it was parsed, and as tensors."""
_ANSWER_VALUE_BYTES = 24
# The event loop does this much itself, in a few milliseconds.
_FEW_TEXTS = 512
_FEW_VALUES = 8192


class Service:
    def __init__(
        self,
        settings: ServerSettings,
        manager: Manager,
        metrics: Metrics | None,
        logs: RequestLogs,
        canaries: Canaries,
    ) -> None:
        self.settings = settings
        self.manager = manager
        self.metrics = metrics
        self._logs, self._canaries = logs, canaries
        self.budget = Budget(settings.max_pending_bytes)
        # Apart, so that a refusal never waits for an answer to be written.
        self.reader = Aside("reading")
        self._writer = Aside("writing")

    async def infer(
        self,
        api: str,
        spec: Message,
        prepare: Callable[[Servable, Sent], Inference[Response]],
        request: Sent,
        deadline: float,
        held_bytes: int = 0,
    ) -> Response:
        """A large request holds some of the budget, and is prepared off the event loop."""
        loaded = self.manager.find(spec)
        model, config = loaded.model, self.manager.models[spec.name].config
        log = self._logs.of(config) if config else None
        canary = self._canaries.beside(model, spec)

        def plan() -> tuple[Work, Part | None]:
            work = weigh(model, inference)
            return work, canary.part_of(model, inference, work) if canary else None

        def finish() -> tuple[Response, bytes | None]:
            response = inference.finish(values)
            return response, inference.exchange(values) if log and log.wants() else None

        with loaded.queues:
            if held_bytes:
                inference = await self.reader.run(lambda: prepare(model, request), deadline)
            else:
                inference = prepare(model, request)
            if model.card and (held_bytes or inference.size > _FEW_TEXTS):
                work, part = await self.reader.run(plan, deadline)
            else:
                work, part = plan()
            with self.budget.holding(work.answer_values * _ANSWER_VALUE_BYTES, held_bytes):
                started = time.monotonic()
                running = loaded.queues.choose(work.costs).run(
                    inference.feeds, inference.fetches, deadline, work.costs, padded=work.padded
                )
                try:
                    if canary:
                        values, given = await canary.beside(
                            running, model, inference, part, deadline
                        )
                    else:
                        given = [(model, values := await running)]
                except ServingError as error:
                    # Upstream tries any shape too. An op's complaint names only the graph's parts.
                    if error.code == StatusCode.INVALID_ARGUMENT and (misfit := inference.misfit()):
                        raise invalid(f"{misfit} {error.message[:100]}") from None
                    raise
                seconds = time.monotonic() - started
                if sum(value.size for value in values.values()) > _FEW_VALUES or (
                    log and held_bytes
                ):
                    response, exchange = await self._writer.run(finish, deadline)
                else:
                    response, exchange = finish()
        if log and exchange:
            log.add(model, inference.signatures[0].name, exchange)
        if self.metrics:
            self.metrics.runtime(model.name, api, seconds)
            for giver, outputs in given if model.card else ():
                if answers := answers_of(giver, inference, outputs):
                    self.metrics.predictions(giver, answers)
        return response
