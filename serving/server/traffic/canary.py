"""A loaded canary's part in each request.

The live model always answers every text. That is what the canary is compared with, and what the
caller gets if the canary fails or is late.
"""

import asyncio
import logging
import time
import uuid
from collections.abc import Awaitable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from google.protobuf.message import DecodeError
from grpc import StatusCode

from reviewflow.features import (
    CLASSIFY_SIGNATURE,
    COLUMNS_SIGNATURE,
    EXPLAIN_SIGNATURE,
    PREDICT_SIGNATURE,
    REGRESS_SIGNATURE,
    SCORE,
)
from reviewflow.serving import protos
from reviewflow.serving.errors import ServingError, as_serving_error, invalid
from reviewflow.serving.server.inference.answers import answers_of
from reviewflow.serving.server.inference.examples import INPUTS, OUTPUTS, SCORES
from reviewflow.serving.server.inference.limits import Work, weigh
from reviewflow.serving.server.inference.servable import ROW_VERSIONS, Inference, Response, Servable
from reviewflow.serving.server.traffic.overlay import can_stand_in, narrowed, overlaid
from reviewflow.serving.server.traffic.scorekeeper import Scorekeeper
from reviewflow.serving.server.versions.loading import Loaded
from reviewflow.serving.tensors import Tensors
from reviewflow.serving.traffic.log_records import text_of
from reviewflow.serving.traffic.trials import Trial
from reviewflow.serving.work import RUN_TEXTS, costs_of, cuts

_log = logging.getLogger(__name__)
_BY_EXAMPLE = (CLASSIFY_SIGNATURE, REGRESS_SIGNATURE)
_TRIED = (PREDICT_SIGNATURE, COLUMNS_SIGNATURE, EXPLAIN_SIGNATURE, *_BY_EXAMPLE)
_SCORES = (SCORE, SCORES, OUTPUTS)
# The rest of a caller's time is left for sending the live model's answer instead.
_DEADLINE_SHARE = 0.8
_SHADOW_RUNS = 1
"""The work that a shadow may have in hand. It lets any more pass."""


@dataclass(slots=True)
class Part:
    """The rows of a request that go to the canary."""

    rows: np.ndarray
    inference: Inference[None]
    work: Work


Given = tuple[Servable, Tensors]
"""One version's own outputs, for the rows whose answers the caller got from it."""


@dataclass(slots=True)
class _Reply:
    values: Tensors | None
    seconds: float
    fault: str = ""


class Canary:
    def __init__(self, trial: Trial, loaded: Loaded) -> None:
        self.trial, self.loaded = trial, loaded
        self.id = uuid.uuid4().hex
        self.scores = Scorekeeper()
        self.fault: str | None = None
        """Once set, it takes no more requests."""
        # By the run, so that a text stays with it when the share grows or a server restarts.
        self._hash = blake2b(trial.pipeline_run.encode(), digest_size=8)
        self._shadows: dict[asyncio.Task[None], float] = {}
        self._closed = False

    def part_of(self, live: Servable, inference: Inference[Response], work: Work) -> Part | None:
        """Safe off the event loop."""
        model, names = self.loaded.model, [signature.name for signature in inference.signatures]
        if not (set(names).issubset(_TRIED) and can_stand_in(model, inference)):
            return None
        assert live.card and model.card
        if REGRESS_SIGNATURE in names and live.card.positive_label != model.card.positive_label:
            return None
        if self.trial.shadow:
            costs = costs_of(model.card, names[0], work.texts[:RUN_TEXTS])
            rows = np.arange(next(cuts(costs, RUN_TEXTS), slice(0)).stop)
        else:
            texts = map(_example_text, work.texts) if _by_example(inference) else work.texts
            rows = np.flatnonzero(list(map(self._takes, texts)))
        if not len(rows):
            return None
        own = narrowed(model, inference, rows)
        try:
            return Part(rows, own, weigh(model, own))
        except ServingError:
            return None  # past a limit for this model, though not for the live one

    def _takes(self, text: bytes) -> bool:
        hashed = self._hash.copy()
        hashed.update(text)
        return int.from_bytes(hashed.digest()) < self.trial.share * 2**64

    async def beside(
        self,
        running: Awaitable[Tensors],
        live: Servable,
        inference: Inference[Response],
        part: Part | None,
        deadline: float,
    ) -> tuple[Tensors, list[Given]]:
        """The values to answer with, and which version gave which. `running` is the live model."""
        started, shadow = time.monotonic(), self.trial.shadow
        asked = None
        if part and not shadow:
            due = started + min(self._patience(part), _DEADLINE_SHARE * (deadline - started))
            asked = asyncio.create_task(self._ask(part, deadline))
        try:
            values = await running
            live_seconds = time.monotonic() - started
            if asked and not asked.done():
                await asyncio.wait([asked], timeout=max(due - time.monotonic(), 0))
        finally:
            late = asked and asked.cancel()
        given = [(live, values)]
        if shadow:
            if part:
                self._follow(live, inference, values, part, live_seconds)
            return values, given
        versions = np.full(len(next(iter(inference.feeds.values()))), live.version, np.int64)
        # If the live model was late too, the machine is at fault rather than the canary.
        if part and asked and not (late and started + live_seconds > due):
            reply = _TOO_LATE if late else asked.result()
            self._count(live, inference, values, part, reply, live_seconds)
            if reply.values:
                model = self.loaded.model
                versions[part.rows] = model.version
                rest = _rows_of(values, versions == live.version)
                given = [(live, rest), (model, reply.values)]
                values = overlaid(live, inference, values, model, reply.values, part.rows)
        return {**values, ROW_VERSIONS: versions}, given

    async def close(self) -> None:
        self._closed = True
        for task in self._shadows:
            task.cancel()
        await self.loaded.unload()

    def _follow(
        self,
        live: Servable,
        inference: Inference[Response],
        values: Tensors,
        part: Part,
        live_seconds: float,
    ) -> None:
        """A shadow starts after the live model has answered, and nothing waits for it."""
        texts, busy = len(next(iter(values.values()))), sum(self._shadows.values()) >= _SHADOW_RUNS
        self.scores.tally.skipped += texts if busy else texts - len(part.rows)
        if busy:
            return

        async def shadow() -> None:
            reply = await self._ask(part, time.monotonic() + self._patience(part))
            self._count(live, inference, values, part, reply, live_seconds)

        task = asyncio.create_task(shadow())
        self._shadows[task] = sum(part.work.costs or ())
        task.add_done_callback(self._shadows.pop)

    def _patience(self, part: Part) -> float:
        return self.trial.limits.timeout_seconds * max(1, sum(part.work.costs or ()))

    async def _ask(self, part: Part, deadline: float) -> _Reply:
        started, asked, work = time.monotonic(), part.inference, part.work
        if self._closed:
            return _Reply(None, 0)
        try:
            with self.loaded.queues:
                values = await self.loaded.queues.choose(work.costs).run(
                    asked.feeds, asked.fetches, deadline, work.costs, padded=work.padded
                )
            if any(len(value) != len(part.rows) for value in values.values()):
                raise invalid("It did not give one answer for each text.")
        except Exception as error:
            return _Reply(None, 0, as_serving_error(error).code.name)
        seconds = time.monotonic() - started
        if seconds > self._patience(part):
            return _TOO_LATE
        scores = (each.outputs.get(alias) for each in asked.signatures for alias in _SCORES)
        if any(np.isnan(values[tensor]).any() for tensor in scores if tensor in values):
            return _Reply(None, 0, "a score that is not a number")
        return _Reply(values, seconds)

    def _count(
        self,
        live: Servable,
        inference: Inference[Response],
        values: Tensors,
        part: Part,
        reply: _Reply,
        live_seconds: float,
    ) -> None:
        if reply.fault:
            self.scores.failed(len(part.rows), reply.fault)
        elif reply.values:
            own, every = len(part.rows), len(next(iter(values.values())))
            self.scores.answered(own, reply.seconds / own, live_seconds / every)
            before = answers_of(live, inference, _rows_of(values, part.rows))
            after = answers_of(self.loaded.model, part.inference, reply.values)
            if before and after:
                self.scores.compare(before, after)
        if not self.fault and (fault := self.scores.fault(self.trial.limits)):
            self.fault = fault
            _log.warning("The canary of model %s is withdrawn. %s", live.name, fault)


_TOO_LATE = _Reply(None, 0, StatusCode.DEADLINE_EXCEEDED.name)


def _by_example(inference: Inference[Response]) -> bool:
    signature = inference.signatures[0]
    return signature.name in _BY_EXAMPLE and INPUTS in signature.inputs


def _example_text(serialized: bytes) -> bytes:
    try:
        return text_of(protos.Example.FromString(serialized))
    except DecodeError:
        return serialized  # the live model will refuse it


def _rows_of(values: Tensors, rows: np.ndarray) -> Tensors:
    return {name: value[rows] for name, value in values.items()}
