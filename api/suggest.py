"""Picks the texts that are most worth labelling."""

import os
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from reviewflow import progress
from reviewflow.api.tables import Data, as_files
from reviewflow.api.trained_columns import read_as_trained
from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.corpus.table import counted
from reviewflow.corpus.texts import mended, string_array
from reviewflow.errors import InputError
from reviewflow.features import KEY, LABEL, TEXT, LabelKind
from reviewflow.frames import Frame, values_of
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.labelling.encoders import vectors_of
from reviewflow.monitoring.labelling.labelled import REVIEWED, Labelled
from reviewflow.monitoring.labelling.likeness import as_one, grams, likeness
from reviewflow.monitoring.labelling.picks import (
    affordable,
    closeness,
    most_candidates,
    pick,
    pick_new,
)
from reviewflow.monitoring.labelling.pool import MOST_TEXTS, new_texts
from reviewflow.monitoring.labelling.sheets import Sheet, SheetRow, require_output, write_sheet
from reviewflow.monitoring.logged import logged_texts
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.texts import Columns, as_names
from reviewflow.tasks.kinds import new_task
from reviewflow.tasks.tags import count_tags
from reviewflow.tasks.task import Task
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath

MOST_SUGGESTED = 2_000
# Past this many labelled rows, the live model knows better what is in doubt than a sample can.
_MOST_KNOWN = 3_000


class Files(list[str]):
    """Names that are never taken for texts, even if there is no such file."""


def suggest(
    data: Data = None,
    output: StrPath | None = None,
    *,
    count: int = 100,
    text: Columns = None,
    label_studio: bool = False,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    reading: DataSettings | None = None,
) -> Sheet:
    """`count` texts that are unsure, varied, and no copies of each other or of labelled rows.

    `data` is files, a table, or a list or column of texts. Without it, they come from the logged
    requests. `reading` says how files were saved, if that can't be worked out.
    """
    if not 1 <= count <= MOST_SUGGESTED:
        raise InputError(f"--count must be from 1 to {MOST_SUGGESTED:,}, not {count:,}.")
    path = Path(output) if output else None
    require_output(path, label_studio=label_studio)
    labelled, notes = Labelled.open(workspace, model), list[str]()
    progress.report("Suggest")
    rows, task = labelled.rows(), labelled.task
    reading = reading or DataSettings()
    reading = reading.model_copy(update={"text": as_names(text) or reading.text})
    pool = _pool(labelled, rows, data, reading)
    items = []
    if pool:
        with chatter_to(None), _live_model(labelled) as live:
            items = _chosen(labelled, rows, pool, count, live, notes)
    if len(items) < count:
        notes.append(f"Only {counted(len(items), 'text')} had no label and was no copy of another.")
    sheet = Sheet(
        output=path, rows=len(items), kind=task.kind, classes=task.classes, notes=notes, items=items
    )
    if path:
        write_sheet(sheet, path, label_studio=label_studio)
    progress.report("Suggest", f"from {counted(len(pool), 'new text')}", finished=True)
    return sheet


def _pool(labelled: Labelled, rows: pd.DataFrame, data: Data, reading: DataSettings) -> list[str]:
    known = [*rows[TEXT], *labelled.eval_texts()]
    keys = {*rows[KEY].tolist(), *labelled.standing.labels}
    if data is None:
        logged = logged_texts(labelled.workspace, labelled.run.name, most=MOST_TEXTS)
        return new_texts([string_array([*map(mended, logged)])], keys, known)
    if _are_texts(data):
        data, reading = {TEXT: values_of(data)}, DataSettings(text=[TEXT])
    with as_files(data) as files, TemporaryDirectory() as downloads:

        def read(settings: DataSettings) -> list[str]:
            corpus = read_corpus(
                files,
                settings,
                LabelSettings(),
                labelled=False,
                part="unsup",
                downloads=Path(downloads),
            )
            return new_texts((batch[TEXT] for batch in corpus.batches()), keys, known)

        return read_as_trained(read, reading, DataSettings(text=labelled.run.text_columns))


def _are_texts(data: Data) -> bool:
    """A list of strings names files only if the first is one, or is a URL."""
    if isinstance(data, str | os.PathLike | Files) or Frame.of(data):
        return False
    if not isinstance(data, list | tuple) or not data:
        return True
    first = data[0]
    if isinstance(first, str):
        return not (os.path.exists(first) or re.fullmatch(r"\w+://\S+", first))  # noqa: PTH110
    return not (isinstance(first, os.PathLike) or Frame.of(first))


def _live_model(labelled: Labelled) -> AbstractContextManager[Classifier | None]:
    """None unless one is live that has the run's kind of label and its classes."""
    workspace, run = labelled.workspace, labelled.run
    export = workspace.export(run.name) if workspace.live_version(run.name) else None
    card = ModelCard.read(export) if export else None
    fits = card and card.kind == run.kind and set(card.classes) & set(run.classes)
    return Classifier(export) if export and fits else nullcontext()


def _chosen(
    labelled: Labelled,
    rows: pd.DataFrame,
    pool: list[str],
    count: int,
    live: Classifier | None,
    notes: list[str],
) -> list[SheetRow]:
    if live and len(rows) > _MOST_KNOWN:
        progress.report("Suggest", f"the live model reads {len(pool):,} texts")
        close = closeness(labelled.task, labelled.task.logits(live.predict(pool).probabilities))
        closest = np.argsort(-close, kind="stable")[: most_candidates(count)]
        pool, close = [pool[at] for at in closest], close[closest]
        places = pick(likeness(grams(pool)), close, count)
        return _items(pool, places, close, live.predict([pool[at] for at in places]).answers)

    rows = rows.sort_values(REVIEWED, ascending=False, kind="stable")[:_MOST_KNOWN]
    task = _with_new_classes(labelled.task, rows[LABEL])
    texts, points = [*rows[TEXT], *pool[: most_candidates(count)]], None
    if (vectors := vectors_of(labelled, texts, notes)) and labelled.run.reading:
        costs, budget = vectors.costs[len(rows) :], labelled.run.reading.budget
        texts = texts[: len(rows) + affordable(costs, budget, count)]
        points = as_one(vectors.points(np.arange(len(texts))))
    places, logits = pick_new(task, rows[LABEL], texts, points, count)
    if live:
        answers = live.predict([pool[at] for at in places]).answers
    else:
        answers = list(task.decode(task.answers(task.probabilities(logits[places]), None)))
    return _items(pool, places, closeness(task, logits), answers)


def _with_new_classes(task: Task, labels: pd.Series) -> Task:
    """Those that `correct` has brought in since the run, or that were too rare for it."""
    kind: LabelKind = "multiple" if task.tagged else "single"
    return new_task(kind, sorted({*task.classes, *count_tags(labels.tolist())}))


def _items(
    pool: list[str], places: np.ndarray, close: np.ndarray, answers: Iterable[str | None]
) -> list[SheetRow]:
    return [
        SheetRow(
            text=pool[at],
            label=None,
            suggested_label=answer or "",
            doubt=round(float(close[at]), 3),
        )
        for at, answer in zip(places, answers, strict=True)
    ]
