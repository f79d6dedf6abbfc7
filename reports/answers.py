"""What the models said of each of the gate's rows, and the rows that are worth reading."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
import pyarrow.parquet as pq

from reviewflow.errors import ReviewflowError
from reviewflow.features import CONFIDENT, KEY, LABEL, SCORE, SPAN, TEXT
from reviewflow.gate.verdict import (
    CURRENT,
    FAIR,
    LIVE_CONFIDENT,
    LIVE_PREDICTED,
    LIVE_SCORE,
    PREDICTED,
    SCORES_FILE,
)
from reviewflow.reports.charts import Plot
from reviewflow.reports.confusion import Confusion, confusion
from reviewflow.reports.curves import curves
from reviewflow.reports.passages import MOST_CHARACTERS, Passage, Weights, passage
from reviewflow.serving.classifier import Classifier
from reviewflow.storage import Location, on_disk, readable
from reviewflow.tasks.tags import tags_of
from reviewflow.tasks.task import Task

_log = logging.getLogger(__name__)
_COLUMNS: tuple[str, ...] = (
    LABEL,
    KEY,
    SPAN,
    CURRENT,
    FAIR,
    PREDICTED,
    SCORE,
    LIVE_PREDICTED,
    LIVE_SCORE,
)
_COLUMNS += (CONFIDENT, LIVE_CONFIDENT)
_MISTAKES = 10
_DISAGREEMENTS = 4


@dataclass(frozen=True)
class Example:
    row: dict[str, object]
    """By the columns of the Evaluator's scores."""
    passage: Passage


@dataclass(frozen=True)
class Examples:
    rows: int
    shown: list[Example]
    """The most confident of them, each text once. None are left after a purge."""


@dataclass(frozen=True)
class Answers:
    confusion: Confusion
    curves: list[Plot]
    mistakes: Examples
    disagreements: dict[str, Examples]
    """By which model is right. Empty if none was live."""
    known_to_live: int
    """Rows that the live model was trained on."""


def read_answers(evaluation: Location, export: Location | None, task: Task) -> Answers:
    with pq.ParquetFile(readable(evaluation / SCORES_FILE)) as scores:
        columns = [name for name in _COLUMNS if name in scores.schema_arrow.names]
        rows = scores.read(columns).to_pandas().reset_index(drop=True)
        rows = rows[rows[CURRENT]]
        wrong, disputed = rows[rows[LABEL] != rows[PREDICTED]], _disputed(rows)
        worst = _most_confident(wrong, [SCORE], _MISTAKES)
        starkest = {
            title: _most_confident(part, [SCORE, LIVE_SCORE], _DISAGREEMENTS)
            for title, part in disputed.items()
        }
        texts = _texts(scores, {at for part in (worst, *starkest.values()) for at in part.index})
    weights = _explain(
        export, {at: texts[at] for at in worst.index if at in texts}, worst[PREDICTED], task
    )

    def examples(among: pd.DataFrame, chosen: pd.DataFrame) -> Examples:
        shown = [
            Example(row, passage(texts[at], weights.get(at, ())))
            for at, row in chosen.to_dict("index").items()
            if at in texts
        ]
        return Examples(len(among), shown)

    return Answers(
        confusion(rows[LABEL], rows[PREDICTED], task),
        curves(rows, task),
        examples(wrong, worst),
        {title: examples(part, starkest[title]) for title, part in disputed.items()},
        known_to_live=int((~rows[FAIR]).sum()),
    )


def _disputed(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if LIVE_PREDICTED not in rows:
        return {}
    rows = rows[rows[PREDICTED] != rows[LIVE_PREDICTED]]
    ours, theirs = (rows[LABEL] == rows[name] for name in (PREDICTED, LIVE_PREDICTED))
    return {
        "Only the candidate is right": rows[ours],
        "Only the live model is right": rows[theirs],
        "Neither is right": rows[~ours & ~theirs],
    }


def _most_confident(rows: pd.DataFrame, scores: list[str], count: int) -> pd.DataFrame:
    order = rows[scores].min(axis=1).sort_values(ascending=False, kind="stable").index
    return rows.loc[order].drop_duplicates(KEY).head(count)


def _texts(scores: pq.ParquetFile, places: Collection[int]) -> dict[int, str]:
    """A batch at a time, since the texts are nearly all of the file."""
    texts: dict[int, str | None] = {}
    start = 0
    for batch in scores.iter_batches(2_000, columns=[TEXT]):
        end = start + len(batch)
        texts |= {at: batch[TEXT][at - start].as_py() for at in places if start <= at < end}
        start = end
    return {at: text for at, text in texts.items() if text is not None}


def _explain(
    export: Location | None, texts: dict[int, str], answers: pd.Series, task: Task
) -> dict[int, Weights]:
    """A very long text goes without: its beginning alone might get another answer."""
    texts = {at: text for at, text in texts.items() if len(text) <= MOST_CHARACTERS}
    if not export or not texts:
        return {}
    try:
        with on_disk(export) as local, Classifier(local) as model:
            asked = list(texts.values())
            found = list(zip(texts, model.predict(asked).labels, model.explain(asked), strict=True))
    except ReviewflowError:
        # A model that was refused because it can't be served still gets its report.
        _log.exception("The mistakes could not be explained")
        return {}
    # On small data the export has since learned the row, and may explain another answer than the
    # one that was judged. Only with two classes is that the same explanation, turned round.
    same: dict[int, Weights] = {
        at: weights for at, label, weights in found if label in tags_of(answers[at])
    }
    if task.positive_label is None:
        return same
    return {at: same.get(at) or [(word, -w) for word, w in weights] for at, _, weights in found}
