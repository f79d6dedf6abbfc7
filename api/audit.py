"""Finds the labels that are probably wrong."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reviewflow import progress
from reviewflow.errors import InputError
from reviewflow.features import GROUP, KEY, LABEL, TEXT
from reviewflow.monitoring.labelling.doubts import MOST_AT_ONCE, Rows, weigh
from reviewflow.monitoring.labelling.encoders import second_opinion, vectors_of
from reviewflow.monitoring.labelling.labelled import REVIEWED, Labelled
from reviewflow.monitoring.labelling.likeness import grams
from reviewflow.monitoring.labelling.noise import as_choices
from reviewflow.monitoring.labelling.sheets import Sheet, SheetRow, require_output, write_sheet
from reviewflow.quiet import chatter_to
from reviewflow.tasks.tags import tags_of
from reviewflow.tasks.task import Task
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath

if TYPE_CHECKING:
    from reviewflow.monitoring.labelling.vectors import Vectors

_LEAST_DOUBT = 0.05
# Where more of the rows have a tag, a suggestion has one too.
_NEARLY_ALL = 0.95


def audit(
    output: StrPath | None = None,
    *,
    count: int | None = None,
    quick: bool = False,
    label_studio: bool = False,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
) -> Sheet:
    """The rows of the latest run whose labels are likeliest to be wrong, likeliest first.

    Without `count`, those that the other rows dispute, down to a doubt of 5%. A text that `correct`
    has been given is left out. With `label_studio`, `output` holds tasks for that tool.
    `quick` does without a second, larger encoder.
    """
    if count is not None and count < 1:
        raise InputError(f"--count must be 1 or more, not {count}.")
    path = Path(output) if output else None
    require_output(path, label_studio=label_studio)
    labelled, notes = Labelled.open(workspace, model), list[str]()
    progress.report("Audit")
    rows, task = labelled.rows(), labelled.task
    texts = rows[TEXT].tolist()
    marks = as_choices(task, task.marks(task.encode(rows[LABEL])))
    with chatter_to(None):
        encoded, encoders = _encoders(labelled, texts, notes, quick=quick)
        given = Rows(grams(texts), marks, rows[GROUP].to_numpy(), rows[REVIEWED].to_numpy())
        found = weigh(task, given, encoded, lambda at: [p for e in encoders for p in e.points(at)])

    rows["doubt"] = 1 - (found.given_label * marks).sum(2, dtype=np.float64).prod(1)
    rows["disputed"] = ((found.by_text * marks).max(2) < found.by_text.max(2)).any(1)
    classes = set(task.classes)
    stray = rows[LABEL].map(lambda label: not classes.issuperset(tags_of(label)))
    rows.loc[stray, ["doubt", "disputed"]] = 1.0, True
    rows["rival"] = _rivals(task, found.given_label, marks)
    ranked = _ranked(rows)
    ranked = (
        ranked[:count] if count else ranked[ranked["disputed"] & (ranked["doubt"] >= _LEAST_DOUBT)]
    )
    items = [
        SheetRow(text=text, label=label, suggested_label=rival, doubt=round(max(doubt, 0.0), 3))
        for text, label, rival, doubt in ranked[[TEXT, LABEL, "rival", "doubt"]].to_numpy()
    ]
    sheet = Sheet(
        output=path, rows=len(items), kind=task.kind, classes=task.classes, notes=notes, items=items
    )
    if path:
        write_sheet(sheet, path, label_studio=label_studio)
    progress.report("Audit", f"{len(rows):,} rows of run {labelled.run.id}", finished=True)
    return sheet


def _encoders(
    labelled: Labelled, texts: list[str], notes: list[str], *, quick: bool
) -> tuple[np.ndarray, list["Vectors"]]:
    """The rows that they read: all of small data, or those that the run has encoded."""
    if not (own := vectors_of(labelled, texts, notes)):
        return np.arange(0), []
    if len(texts) > MOST_AT_ONCE:
        return np.flatnonzero(own.at_hand), [own]
    second = None if quick else second_opinion(labelled, texts, own, notes)
    return np.arange(len(texts)), [own, second] if second else [own]


def _rivals(task: Task, chances: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The likeliest label other than the row's own."""
    others = np.where(marks > 0, -1, chances)
    choices, rows = chances.argmax(2), np.arange(len(marks))
    shakiest = others.max(2).argmax(1)
    choices[rows, shakiest] = others[rows, shakiest].argmax(1)
    if not task.tagged:
        return task.decode(choices[:, 0])
    if marks[:, :, 1].any(1).mean() > _NEARLY_ALL:
        bare = ~choices.any(1)
        choices[bare, others[bare, :, 1].argmax(1)] = 1
    return task.decode(choices == 1)


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    """Each text once, since a correction holds for all its copies."""
    rows = rows[~rows[REVIEWED]].sort_values("doubt", ascending=False, kind="stable")
    # Of two labels for one text, at least one is wrong.
    torn = rows.duplicated(KEY, keep=False)
    rows = rows.assign(
        doubt=rows["doubt"].clip(lower=0.5 * torn), disputed=rows["disputed"] | torn
    ).drop_duplicates(KEY)
    return rows.sort_values("doubt", ascending=False, kind="stable")
