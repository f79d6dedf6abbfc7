"""A sample of the texts that a server logged, with what was answered."""

import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from reviewflow.errors import InputError
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.sampling import Sample
from reviewflow.serving.columns import trained_columns
from reviewflow.serving.predictions import VERSION
from reviewflow.serving.protos import Message
from reviewflow.serving.tensors import Tensors
from reviewflow.serving.traffic.log_files import FILE_SECONDS, LogFile, LogFiles, logs_of
from reviewflow.serving.traffic.log_records import answers_in, read_log, texts_in
from reviewflow.workspace import Workspace

SAMPLED_PERIODS = 48
"""Earlier ones are only counted."""


@dataclass(frozen=True, slots=True)
class Seen:
    """One text of the traffic."""

    text: str
    place: int
    """Among all the texts, in the order in which they came."""
    version: int | None = None
    outputs: Tensors | None = None
    """That version's answer, as one row."""


@dataclass
class Stretch:
    """All the traffic, or a period of it."""

    sample: Sample[Seen] | None
    requests: int = 0
    rows: int = 0

    @property
    def seen(self) -> list[Seen]:
        return self.sample.items() if self.sample else []


@dataclass
class Traffic:
    whole: Stretch
    periods: dict[int, Stretch] = field(default_factory=dict)
    """By the second at which each starts."""
    dropped: int = 0


def logged_texts(
    workspace: Workspace, name: str, *, most: int = 20_000, since: datetime | None = None
) -> list[str]:
    """An even sample, oldest first, with repeats. Raises InputError if there are none."""
    seen = read_traffic(workspace, name, most=most, since=since).whole.seen
    if not seen:
        raise _nothing_logged(workspace, name)
    return [one.text for one in sorted(seen, key=lambda one: one.place)]


def read_traffic(
    workspace: Workspace,
    name: str,
    *,
    most: int,
    places: Sequence[LogFiles] = (),
    since: datetime | None = None,
    period_seconds: int | None = None,
    most_in_period: int = 0,
) -> Traffic:
    """One pass over the workspace's logs, or those in `places`. The same logs give one sample.

    Raises InputError if nothing has been logged at all. A quiet time is no error.
    """
    start = since.timestamp() if since else 0
    files, dropped = _files(workspace, name, places, start)
    traffic = Traffic(Stretch(Sample(most)), dropped=dropped)
    columns, draws = _columns(workspace, name), random.Random(0)
    stretches, period = [traffic.whole], -1
    for file in (file for file in files if file.started + FILE_SECONDS > start):
        for log in read_log(file.path):
            if (second := log.log_metadata.timestamp_secs) < start:
                continue
            if period_seconds and period != (period := second - second % period_seconds):
                stretches = [traffic.whole, _period(traffic, period, most_in_period)]
            _add(log, columns, stretches, draws)
    if not traffic.whole.rows and not (files and since):
        raise _nothing_logged(workspace, name)
    return traffic


def traffic_of(texts: Iterable[str], most: int) -> Traffic:
    """Of texts that come from elsewhere."""
    sample, draws, rows = Sample[Seen](most), random.Random(0), 0
    for rows, text in enumerate(texts, 1):
        if (draw := draws.random()) < sample.bar:
            sample.offer(draw, Seen(text, rows))
    return Traffic(Stretch(sample, rows=rows))


def _nothing_logged(workspace: Workspace, name: str) -> InputError:
    if any(place.erased_at() is not None for place in logs_of(workspace, name)):
        return InputError(
            f"The request log of model {name!r} is empty. It fills as requests reach a server "
            "that runs with --log-requests. Until then, name a file of texts."
        )
    return InputError(
        f"No requests for model {name!r} have been logged. Start the server with "
        "`reviewflow serve --log-requests`, or name a file of texts."
    )


def _files(
    workspace: Workspace, name: str, places: Sequence[LogFiles], start: float
) -> tuple[list[LogFile], int]:
    try:
        if not places:
            for place in (places := logs_of(workspace, name)):
                with suppress(OSError):  # a reader may not be allowed to
                    place.prune()
        files = [file for place in places for file in place.files()]
        dropped = sum(place.dropped(start) for place in places)
    except PermissionError as error:
        raise InputError(f"This user may not read the logs in {error.filename}.") from None
    return sorted(files, key=lambda file: (file.started, file.modified)), dropped


def _columns(workspace: Workspace, name: str) -> list[str]:
    export = workspace.export(name)
    card = ModelCard.read(export)
    return trained_columns(export, card) if card else []


def _period(traffic: Traffic, start: int, most: int) -> Stretch:
    if start not in traffic.periods:
        traffic.periods[start] = Stretch(Sample(most))
        for old in sorted(traffic.periods)[:-SAMPLED_PERIODS]:
            traffic.periods[old].sample = None
    return traffic.periods[start]


def _add(log: Message, columns: list[str], stretches: list[Stretch], draws: random.Random) -> None:
    texts, first, bar = texts_in(log, columns), stretches[0].rows, 0.0
    count = len(texts)
    for stretch in stretches:
        stretch.requests += 1
        stretch.rows += count
        if stretch.sample and stretch.sample.bar > bar:
            bar = stretch.sample.bar
    answers = None
    for row in range(count):
        if (draw := draws.random()) < bar:
            answers = answers or answers_in(log)
            text = texts[row].decode(errors="replace")
            seen = Seen(text, first + row, *_answer(log, *answers, row))
            for stretch in stretches:
                if stretch.sample:
                    stretch.sample.offer(draw, seen)


def _answer(
    log: Message, outputs: Tensors, version: int | None, row: int
) -> tuple[int | None, Tensors | None]:
    if VERSION in outputs:
        version = int(outputs[VERSION][row])
    if version != log.log_metadata.model_spec.version.value:
        return version, None  # a canary's, laid out as the live model's of the time
    # Copies, or one row would keep its whole request in memory.
    return version, {name: value[row : row + 1].copy() for name, value in outputs.items()} or None
