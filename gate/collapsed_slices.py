"""Slices and classes on which the candidate is far worse than the live model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reviewflow.features import LABEL
from reviewflow.gate.comparing import closeness
from reviewflow.gate.marks import as_marks
from reviewflow.gate.noise import mean_and_error
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.slices import slice_columns, slice_title
from reviewflow.gate.verdict import LIVE_PREDICTED, PREDICTED, Check
from reviewflow.tasks.metrics import interval_of, z_score
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.scores import with_interval
from reviewflow.tasks.task import Task

_LEAST_ROWS = 5
# What the rows have in common, the measure, and [rows, 2]: each row's part in each model's mean.
_Slice = tuple[str, str, np.ndarray]


def collapsed_slices(rows: pd.DataFrame, task: Task, gate: GateSettings) -> Iterator[Check]:
    """Classes count as slices. The confidence is shared among all, since there may be many."""
    labels, *answers = (rows[name].to_numpy() for name in (LABEL, PREDICTED, LIVE_PREDICTED))
    scale = task if isinstance(task, Scale) and gate.metric == "mae" else None
    hits = [closeness(scale, labels, given) if scale else labels == given for given in answers]
    table = pd.DataFrame(np.stack(hits, 1).astype(float), rows.index)
    columns = slice_columns(rows) if task.tagged else {LABEL: rows[LABEL]} | slice_columns(rows)
    slices = list(_by_tag(labels, answers)) if task.tagged else []
    slices += [
        (f"{slice_title(column)} is {value!r}", "error" if scale else "accuracy", part.to_numpy())
        for column, values in columns.items()
        for value, part in table.groupby(values)
    ]
    slices = [found for found in slices if len(found[2]) >= _LEAST_ROWS]
    for where, measure, part in slices:
        loss, error = mean_and_error(part[:, 1] - part[:, 0])
        if loss - z_score(1 - (1 - gate.confidence) / len(slices)) * error > gate.slice_tolerance:
            ours, theirs = (
                f"{(1 - share) * scale.extent:.2f}"
                if scale
                else with_interval(share, interval_of(max(share, 0), len(part)))
                for share in part.mean(0)
            )
            reason = (
                f"Where {where} ({len(part):,} rows), the model's {measure} is {ours} and the live "
                f"one's {theirs}: worse by more than gate.slice_tolerance "
                f"({gate.slice_tolerance:.0%})."
            )
            yield Check(name="slices", passed=False, reason=reason)


def _by_tag(labels: np.ndarray, answers: list[np.ndarray]) -> Iterator[_Slice]:
    """By F1. Recall trades with precision, and accuracy favours never giving a hard tag."""
    names, marks = as_marks(labels, *answers)
    columns = [each.tocsc() for each in marks]
    for place, name in enumerate(names):
        actual, *given = (each[:, [place]].toarray() for each in columns)
        said = np.hstack(given)
        at_issue = actual[:, 0] + said.sum(1) > 0
        hits, sizes = 2 * (said * actual)[at_issue], (said + actual)[at_issue]
        size = np.maximum(sizes.mean(0), 1e-9)
        f1 = hits.mean(0) / size
        yield f"the tag {name!r} is due or given", "F1", f1 + (hits - f1 * sizes) / size
