"""What the gate asks of a model that would replace the live one. All of it is paired by row."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewflow.features import LABEL
from reviewflow.gate.collapse import collapse
from reviewflow.gate.noise import paired_difference
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.slices import slice_columns, slice_title
from reviewflow.gate.verdict import (
    CURRENT,
    FAIR,
    LIVE_PREDICTED,
    PREDICTED,
    REFERENCE,
    Check,
    Comparison,
    Verdict,
)
from reviewflow.tasks.metrics import z_score
from reviewflow.tasks.scores import METRIC_NAMES
from reviewflow.terminal import some_of

_LEAST_SLICE_ROWS = 5


@dataclass(frozen=True)
class Baseline:
    classes: Collection[str]
    """Those that the live model learned."""
    verdict: Verdict | None = None
    """The live model's own, unless its record is lost."""
    shortfall: float = 0.0
    vouched: bool = False
    """The user has accepted data on which the live model does badly."""


def against_live(
    rows: pd.DataFrame, learned: Collection[str], baseline: Baseline, gate: GateSettings
) -> tuple[list[Check], list[Comparison], float]:
    """The checks, the comparisons behind them, and the candidate's shortfall."""
    checks = list(_lost_classes(learned, baseline))
    rows = rows[rows[FAIR]]
    if rows.empty:
        reason = "The live model was trained on all the gate's rows, so none can compare the two."
        return [*checks, Check(name="live", passed=False, reason=reason)], [], 0.0

    parts = {
        "the rows that the live model was blessed on": rows[rows[REFERENCE]],
        "the new rows": rows[~rows[REFERENCE]],
    }
    comparisons = [_compare(on, part, gate) for on, part in parts.items() if len(part)]
    checks += [_no_worse(comparison, gate) for comparison in comparisons]
    overall = _compare("all rows", rows, gate)
    shortfall = max(baseline.shortfall + overall.live - overall.candidate, 0.0)
    if all(check.passed for check in checks):
        checks += _creeping_loss(shortfall, overall, gate)
    if all(check.passed for check in checks):
        checks += _collapsed_slices(rows, gate)
    checks += _changed_task(rows, baseline)
    return checks, comparisons + [overall] * (len(comparisons) > 1), shortfall


def _compare(on: str, rows: pd.DataFrame, gate: GateSettings) -> Comparison:
    columns = (rows[name].to_numpy() for name in (LABEL, PREDICTED, LIVE_PREDICTED))
    candidate, live, error = paired_difference(gate.metric, *columns)
    margin = z_score(gate.confidence) * error
    return Comparison(on=on, rows=len(rows), candidate=candidate, live=live, margin=margin)


def _no_worse(found: Comparison, gate: GateSettings) -> Check:
    loss = found.live - found.candidate
    passed = loss - found.margin <= gate.tolerance
    reason = (
        f"On {found.on} ({found.rows:,}), {METRIC_NAMES[gate.metric]} is {found.candidate:.1%} "
        f"against the live model's {found.live:.1%}"
    )
    if loss > 0:
        reason += (
            f": {'within' if passed else 'worse by more than'} the tolerance "
            f"({gate.tolerance:.1%}) plus noise ({found.margin:.1%})"
        )
    return Check(name="live", passed=passed, reason=f"{reason}.")


def _creeping_loss(shortfall: float, overall: Comparison, gate: GateSettings) -> Iterator[Check]:
    if shortfall - overall.margin > gate.tolerance:
        reason = (
            f"Small losses have added up: {METRIC_NAMES[gate.metric]} would be {shortfall:.1%} "
            f"below that of the best earlier version, more than the tolerance "
            f"({gate.tolerance:.1%}) plus noise ({overall.margin:.1%})."
        )
        yield Check(name="shortfall", passed=False, reason=reason)


def _lost_classes(learned: Collection[str], baseline: Baseline) -> Iterator[Check]:
    if lost := set(baseline.classes) - set(learned):
        names = some_of(lost)
        reason = f"The live model answers {names}, but the data has no such rows to train on."
        yield Check(name="classes", passed=False, reason=reason)


def _collapsed_slices(rows: pd.DataFrame, gate: GateSettings) -> Iterator[Check]:
    """Classes count as slices. The confidence is shared among all, since there may be many."""
    ours, theirs = (rows[LABEL] == rows[name] for name in (PREDICTED, LIVE_PREDICTED))
    hits = pd.DataFrame({"ours": ours, "theirs": theirs}).astype(float)
    slices = [
        (slice_title(column), value, part)
        for column, values in ({LABEL: rows[LABEL]} | slice_columns(rows)).items()
        for value, part in hits.groupby(values)
        if len(part) >= _LEAST_SLICE_ROWS
    ]
    for column, value, part in slices:
        loss = (part["theirs"] - part["ours"]).to_numpy()
        error = np.sqrt(loss.var() / len(loss) + 2 / len(loss) ** 2)
        z = z_score(1 - (1 - gate.confidence) / len(slices))
        if loss.mean() - z * error > gate.slice_tolerance:
            reason = (
                f"Where {column} is {value!r} ({len(part):,} rows), the model is right on "
                f"{part['ours'].mean():.1%} and the live one on {part['theirs'].mean():.1%}: "
                f"worse by more than gate.slice_tolerance ({gate.slice_tolerance:.0%})."
            )
            yield Check(name="slices", passed=False, reason=reason)


def _changed_task(rows: pd.DataFrame, baseline: Baseline) -> Iterator[Check]:
    """Data that replaces the blessed rows can't be checked against them, so check its labels."""
    if baseline.vouched or not baseline.verdict:
        return
    own = baseline.verdict.candidate
    new = rows[rows[CURRENT] & ~rows[REFERENCE]]
    fallen = collapse(new[LABEL].to_numpy(), new[LIVE_PREDICTED].to_numpy(), own)
    if fallen and rows[REFERENCE].sum() < own.rows / 2:
        reason = (
            "The rows that the live model was blessed on have been replaced, and its recall on "
            "the new ones is {:.1%} against {:.1%}: the labels may be swapped.".format(*fallen)
        )
        yield Check(name="task", passed=False, reason=reason)
