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
# What the rows have in common, and [rows, 2]: how right each model is on each.
_Slice = tuple[str, np.ndarray]


def collapsed_slices(rows: pd.DataFrame, task: Task, gate: GateSettings) -> Iterator[Check]:
    """Classes count as slices. The confidence is shared among all, since there may be many."""
    labels, *answers = (rows[name].to_numpy() for name in (LABEL, PREDICTED, LIVE_PREDICTED))
    scale = task if isinstance(task, Scale) and gate.metric == "mae" else None
    hits = [closeness(scale, labels, given) if scale else labels == given for given in answers]
    table = pd.DataFrame(np.stack(hits, 1).astype(float), rows.index)
    columns = slice_columns(rows) if task.tagged else {LABEL: rows[LABEL]} | slice_columns(rows)
    slices = list(_by_tag(labels, answers)) if task.tagged else []
    slices += [
        (f"{slice_title(column)} is {value!r}", part.to_numpy())
        for column, values in columns.items()
        for value, part in table.groupby(values)
    ]
    slices = [found for found in slices if len(found[1]) >= _LEAST_ROWS]
    for where, part in slices:
        loss, error = mean_and_error(part[:, 1] - part[:, 0])
        if loss - z_score(1 - (1 - gate.confidence) / len(slices)) * error > gate.slice_tolerance:
            ours, theirs = (
                f"{(1 - share) * scale.extent:.2f}"
                if scale
                else with_interval(share, interval_of(share, len(part)))
                for share in part.mean(0)
            )
            how = "off by" if scale else "right on"
            reason = (
                f"Where {where} ({len(part):,} rows), the model is {how} {ours} and the live one "
                f"{how.split()[-1]} {theirs}: worse by more than gate.slice_tolerance "
                f"({gate.slice_tolerance:.0%})."
            )
            yield Check(name="slices", passed=False, reason=reason)


def _by_tag(labels: np.ndarray, answers: list[np.ndarray]) -> Iterator[_Slice]:
    """Not recall alone, which a threshold trades for precision."""
    names, marks = as_marks(labels, *answers)
    columns = [each.tocsc() for each in marks]
    for place, name in enumerate(names):
        actual, *given = (each[:, [place]].toarray() for each in columns)
        said = np.hstack(given)
        at_issue = actual[:, 0] + said.sum(1) > 0
        yield f"the tag {name!r} is due or given", (said == actual)[at_issue].astype(float)
