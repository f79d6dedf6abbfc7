"""Proves that an export serves, and at what cost: a fresh server process answers real requests."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from reviewflow.errors import ReviewflowError
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.model_card import ModelCard
from reviewflow.serving.client import Client
from reviewflow.serving.demands import Demand, Demands, is_surely_slower
from reviewflow.serving.process import server_process

_AWKWARD_TEXTS = ("", " ", "<br />", "영화 🎬", "word " * 5_000)
_REAL_TEXTS_TOGETHER = 4
_LONGEST_TEXT = 5_000
_LEAST_TIMED_TEXTS = 8
_TIMING_SECONDS = 0.5


@dataclass(frozen=True)
class Probe:
    fault: str | None = None
    """Why the export must not be served."""
    demands: Demands | None = None


@dataclass(frozen=True)
class _Served:
    client: Client
    process: psutil.Process

    def seconds_for(self, text: str) -> float:
        started = time.perf_counter()
        self.client.predict(text)
        return time.perf_counter() - started


def probe(
    export: Path, texts: Sequence[str], live: Path | None = None, most_ratio: float | None = None
) -> Probe:
    """Loading runs the warm-up of each signature. A live model that cannot serve is left out."""
    texts = [text[:_LONGEST_TEXT] for text in texts]
    with ExitStack() as stack, ThreadPoolExecutor(1) as beside:
        starting = beside.submit(stack.enter_context, _served(live)) if live else None
        try:
            servers = [stack.enter_context(_served(export))]
            if fault := _wrong_answers(servers[0].client, export, texts[:_REAL_TEXTS_TOGETHER]):
                return Probe(fault)
            with suppress(ReviewflowError):
                if starting:
                    _ask(starting.result().client, texts[:_REAL_TEXTS_TOGETHER])
                    servers.append(starting.result())
            return Probe(demands=_measure(servers, texts, most_ratio))
        except ReviewflowError as error:
            return Probe(f"A server could not serve the model: {error}")


@contextmanager
def _served(export: Path) -> Iterator[_Served]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "1").symlink_to(export.resolve())
        with (
            server_process(Path(folder), DEFAULT_MODEL_NAME) as (address, process_id),
            Client(address) as client,
        ):
            yield _Served(client, psutil.Process(process_id))


def _ask(client: Client, texts: Sequence[str]) -> np.ndarray:
    return client.predict([*texts, *_AWKWARD_TEXTS]).probabilities


def _wrong_answers(client: Client, export: Path, texts: Sequence[str]) -> str | None:
    together, alone = _ask(client, texts), client.predict(texts[:1]).probabilities
    card = ModelCard.read(export)
    if not card or together.shape != (len(texts) + len(_AWKWARD_TEXTS), len(card.classes)):
        return "The served model did not give one probability for each text and class."
    if not ((together >= 0) & (together <= 1 + 1e-3)).all():
        return "The served model's probabilities do not all lie between 0 and 1."
    if card.kind != "multiple" and not np.allclose(together.sum(axis=1), 1, atol=1e-3):
        return "The served model's probabilities do not add up to 1."
    if not np.allclose(together[0], alone[0], atol=1e-4):
        return "The served model's answer for a text depends on the others in its request."
    return None


def _measure(servers: list[_Served], texts: Sequence[str], most_ratio: float | None) -> Demands:
    """Each text goes to each server in turn, so that the machine's other work slows both alike."""
    seconds: list[list[float]] = [[] for _ in servers]
    until = time.monotonic() + _TIMING_SECONDS
    for count, text in enumerate(texts):
        if count >= _LEAST_TIMED_TEXTS and time.monotonic() > until:
            break
        for server, taken in zip(servers, seconds, strict=True):
            taken.append(server.seconds_for(text))
    candidate, *others = (
        Demand.of(taken, server.process.memory_info().rss)
        for server, taken in zip(servers, seconds, strict=True)
    )
    demands = Demands(candidate=candidate, live=next(iter(others), None))
    if demands.live and most_ratio:
        larger = candidate.megabytes > most_ratio * demands.live.megabytes
        demands.too_dear = larger or is_surely_slower(seconds[0], seconds[1], most_ratio)
    return demands
