"""A table streamed through a model, a batch of rows at a time."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from grpc import StatusCode

from reviewflow import progress
from reviewflow.api.trained_columns import read_as_trained
from reviewflow.corpus.scoring import read_for_scoring
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.writer import table_writer
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.client import Client
from reviewflow.serving.errors import ServingError
from reviewflow.serving.predictions import Predictions, strongest
from reviewflow.tasks.tags import count_tags

_STAGE = "Scoring"
Records = Iterator[tuple[pa.RecordBatch, pa.Array]]
Write = Callable[[pa.RecordBatch], None]


@dataclass(frozen=True)
class FileResult:
    output: Path
    rows: int
    labels: dict[str, int]
    """Rows by predicted label or tag."""
    columns: list[str]
    """The names of the added columns."""
    version: int | None
    """None for a run's model, or if more than one of a server's versions answered."""
    unsure: int = 0
    """Rows whose answer is not confident."""


def score_file(
    scorer: Classifier | Client,
    loaded_version: int | None,
    source: str,
    output: Path,
    data: DataSettings,
    *,
    explain: bool,
    probabilities: bool,
) -> FileResult:
    labels: Counter[str] = Counter()
    versions: set[int | None] = set()
    done = unsure = 0
    names: list[str] = []
    classes: list[str] = []
    with TemporaryDirectory() as downloads, table_writer(output) as write, _behind(write) as later:
        records, total = _open_records(source, data, scorer, Path(downloads))
        progress.report(_STAGE)
        for batch, column in records:
            texts = column.to_pylist()
            answers = scorer.predict(texts)
            added = {
                "predicted_label": pa.array(answers.labels, pa.string()),
                "predicted_score": pa.array(answers.scores),
                "confident": pa.array(answers.confident),
            }
            if answers.chosen is not None:
                added["predicted_labels"] = pa.array(answers.tags(), pa.list_(pa.string()))
            if answers.expected is not None:
                added["expected"] = pa.array(answers.expected)
            if probabilities:
                classes = classes or answers.classes
                added |= _probability_columns(answers, classes)
            if explain:
                found = (dict(strongest(tokens)) for tokens in scorer.explain(texts))
                described = [json.dumps(tokens, ensure_ascii=False) for tokens in found]
                added["explanation"] = pa.array(described, pa.string())
            names = [_unused(name, batch.schema.names) for name in added]
            later(pa.record_batch([*batch.columns, *added.values()], batch.schema.names + names))
            labels.update(count_tags(answers.answers))
            done, unsure = done + len(answers), unsure + int((~answers.confident).sum())
            versions.add(answers.version if loaded_version is None else loaded_version)
            progress.report(_STAGE, f"{done:,} rows", done / total)
    progress.report(_STAGE, f"{done:,} rows", finished=True)
    version = versions.pop() if len(versions) == 1 else None
    return FileResult(output, done, dict(sorted(labels.items())), names, version, unsure)


@contextmanager
def _behind(write: Write) -> Iterator[Write]:
    """Writes each batch while the next is scored."""
    with ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)

        def later(batch: pa.RecordBatch) -> None:
            nonlocal last
            last.result()
            last = thread.submit(write, batch)

        yield later
        last.result()


def _open_records(
    source: str, data: DataSettings, scorer: Classifier | Client, downloads: Path
) -> tuple[Records, int]:
    """The file's batches and its number of rows."""

    def opened(settings: DataSettings) -> tuple[Records, int]:
        counts: list[int] = []
        records = read_for_scoring(source, settings, downloads, counts.append)
        return chain([next(records)], records), counts[0]

    return read_as_trained(
        opened, data, DataSettings(text=[] if data.text else scorer.text_columns())
    )


def _probability_columns(answers: Predictions, classes: list[str]) -> dict[str, pa.Array]:
    aligned = Predictions.joined([answers], classes)
    if aligned.classes != classes:
        message = "The server's model gained a class meanwhile. Run it again, or give --version."
        raise ServingError(StatusCode.ABORTED, message)
    columns = np.ascontiguousarray(aligned.probabilities.T)
    return {f"probability_{n}": pa.array(c) for n, c in zip(classes, columns, strict=True)}


def _unused(name: str, taken: list[str]) -> str:
    """The file's own columns are all kept, such as those of an earlier scoring."""
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)
