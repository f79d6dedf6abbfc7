"""Unlabelled texts, or logged requests, against what the live model knows."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewflow import progress
from reviewflow.api.tables import Data
from reviewflow.api.trained_columns import read_as_trained
from reviewflow.corpus.scoring import read_for_scoring
from reviewflow.corpus.settings import DataSettings
from reviewflow.errors import DataError, InputError
from reviewflow.frames import Frame
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.answering import Answerer
from reviewflow.monitoring.drift import FEWEST_TEXTS
from reviewflow.monitoring.known import known_to
from reviewflow.monitoring.logged import Traffic, read_traffic, traffic_of
from reviewflow.monitoring.results import Monitored
from reviewflow.monitoring.times import PERIOD_SECONDS, By, Since, moment_of
from reviewflow.monitoring.watch import PERIOD_TEXTS, SAMPLE_TEXTS, Watch
from reviewflow.serving.columns import trained_columns
from reviewflow.serving.texts import Columns, Texts, as_names
from reviewflow.serving.traffic.log_files import LogFiles, logs_in
from reviewflow.store.history import History
from reviewflow.store.versions import load_version
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


def monitor(
    data: Data = None,
    *,
    text: Columns = None,
    since: Since | None = None,
    by: By | None = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    reading: DataSettings | None = None,
) -> Monitored:
    """Say whether texts have drifted from the live model's, and estimate its accuracy on them.

    `data` is files, a table, a column of texts, or a folder of request logs. By default it is the
    workspace's own logs. For logs, `since` is a time or an age such as "7d", and `by` also gives
    the figures for each "day" or "hour". Labels in the data are not read. It works during a run.
    """
    if by is not None and by not in PERIOD_SECONDS:
        raise InputError(f"--by takes {' or '.join(PERIOD_SECONDS)}, not {by!r}.")
    start = None if since is None else moment_of(since)
    opened = Workspace.open(workspace)
    name = opened.choose_model(model)
    export = opened.export(name)
    if not (card := ModelCard.read(export)):
        raise InputError(f"reviewflow did not make the live model of {name!r}.")
    sources = _sources(data)
    places = _logs_among(sources)
    progress.report("Reading")
    if places or not sources:
        traffic = read_traffic(
            opened,
            name,
            most=SAMPLE_TEXTS,
            places=places,
            since=start,
            period_seconds=by and PERIOD_SECONDS[by],
            most_in_period=PERIOD_TEXTS,
        )
    elif start or by:
        raise InputError("--since and --by are for logged requests: other texts have no times.")
    else:
        reading = reading or DataSettings()
        reading = reading.model_copy(update={"text": as_names(text) or reading.text})
        traffic = _read(sources, reading, trained_columns(export, card))
    progress.report("Reading", f"{traffic.whole.rows:,} texts", finished=True)

    history = History(opened)
    version = load_version(history, name, int(export.name))
    assert version
    trained_by = version.release and version.release.pipeline_run
    same = {one.version for one in history.releases(name) if one.pipeline_run == trained_by}
    try:
        known = known_to(opened, version, card)
    except PermissionError as error:
        raise InputError(f"This user may not read {error.filename}.") from None
    with closing(Answerer(export, card, {version.number, *same})) as answerer:
        return Watch(known, card, answerer).report(name, version.number, traffic)


def _sources(data: Data) -> list[Data]:
    """A long list of strings is texts, unless it starts with a path."""
    if not isinstance(data, list | tuple) or Frame.of(data):
        return [] if data is None else [data]
    if not data:
        raise DataError("There are no texts.")
    first = data[0]
    plain = isinstance(first, str) and "://" not in first[:10] and not os.path.exists(first)  # noqa: PTH110
    return [data] if plain and len(data) >= FEWEST_TEXTS else list(data)


def _logs_among(sources: list[Data]) -> list[LogFiles]:
    found = [logs_in(Path(one)) if isinstance(one, str | os.PathLike) else [] for one in sources]
    if any(found) and not all(found):
        raise InputError("Give request logs or other texts, not both.")
    return list(dict.fromkeys(chain(*found)))


def _read(sources: list[Data], reading: DataSettings, trained: list[str]) -> Traffic:
    with TemporaryDirectory() as downloads:

        def texts_of(source: Data) -> Iterable[str]:
            if not isinstance(source, str | os.PathLike):
                return (text or "" for text in Texts.of(source, reading.text, trained))

            def opened(settings: DataSettings) -> Iterator[str]:
                batches = read_for_scoring(source, settings, Path(downloads))
                first = next(batches)
                return (text for _, part in chain([first], batches) for text in part.to_pylist())

            return read_as_trained(opened, reading, DataSettings(text=trained))

        traffic = traffic_of(chain.from_iterable(map(texts_of, sources)), SAMPLE_TEXTS)
    if not traffic.whole.rows:
        raise DataError("There are no texts.")
    return traffic
