"""What the gate asks of a model that would replace the live one. All of it is paired by row."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewflow.features import LABEL, PROBABILITIES
from reviewflow.gate.collapse import collapse
from reviewflow.gate.collapsed_slices import collapsed_slices
from reviewflow.gate.comparing import compare
from reviewflow.gate.renames import abbreviates, absorbed, describe_rename, inseparable
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import (
    CORRECTED,
    FAIR,
    LIVE_PREDICTED,
    REFERENCE,
    Check,
    Comparison,
    Verdict,
)
from reviewflow.tasks.metrics import z_score
from reviewflow.tasks.scores import METRIC_NAMES
from reviewflow.tasks.task import Task
from reviewflow.terminal import some_of

# Chosen with benchmarks/gate.py, on other draws than those that it reports.
_USUAL_NOISE, _LEAST_SHARE_IF_BEHIND = 0.0075, 0.3


@dataclass(frozen=True)
class Learning:
    """What the candidate knows of classes."""

    classes: Collection[str]
    """Those that it had rows of."""
    task: Task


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
    rows: pd.DataFrame, learned: Learning, baseline: Baseline, gate: GateSettings
) -> tuple[list[Check], list[Comparison], float]:
    """The checks, the comparisons behind them, and the candidate's shortfall."""
    # `audit` picks the rows whose label the live model disputes, which would flatter that model.
    flattering = rows.get(CORRECTED, False) & (rows[LIVE_PREDICTED] == rows[LABEL])
    rows = rows[rows[FAIR] & ~flattering]
    checks = [*_renamed_classes(rows, learned, baseline), *_lost_classes(learned, baseline)]
    if rows.empty:
        reason = (
            "One model or the other has learned from every row, so none can compare the two. "
            "Add new rows, or give the gate its own with --eval."
        )
        return [*checks, Check(name="live", passed=False, reason=reason)], [], 0.0

    parts = {
        "the rows that the live model was blessed on": rows[rows[REFERENCE]],
        "the new rows": rows[~rows[REFERENCE]],
    }
    comparisons = [compare(on, part, learned.task, gate) for on, part in parts.items() if len(part)]
    checks += [_no_worse(comparison, gate) for comparison in comparisons]
    overall = (
        comparisons[0] if len(comparisons) == 1 else compare("all rows", rows, learned.task, gate)
    )
    fallen = _fallen(rows[~rows[REFERENCE]], baseline)
    checks += _changed_task(rows, fallen, baseline)
    # Rows on which the live model fails may have been picked for that, and would flatter any other.
    trusted = comparisons[0] if fallen and not baseline.vouched else overall
    # A lead within noise sets no new best, or one lucky fit would bar all its equals.
    shortfall = max(baseline.shortfall - trusted.gain, -trusted.margin)
    if all(check.passed for check in checks):
        checks += _loss_not_ruled_out(trusted, gate)
    if all(check.passed for check in checks):
        checks += _creeping_loss(shortfall, baseline, trusted, gate)
    if all(check.passed for check in checks):
        checks += collapsed_slices(rows, learned.task, gate)
    return checks, comparisons + [overall] * (len(comparisons) > 1), shortfall


def _no_worse(found: Comparison, gate: GateSettings) -> Check:
    passed = found.gain + found.margin >= -gate.tolerance
    low, high = found.gain - found.margin, found.gain + found.margin
    if gate.metric == "mae":
        change = f"The change is {high * found.unit:+.3f} to {low * found.unit:+.3f}"
    else:
        credit = (
            "With part credit for close calls, the" if found.smoothed_gain is not None else "The"
        )
        change = f"{credit} change is {100 * low:+.1f} to {100 * high:+.1f} points"
    reason = f"On {found.on} ({found.rows:,}), {found.summary}. {change}"
    if not passed:
        reason += f": worse by more than the tolerance ({found.size(gate.tolerance)})"
    return Check(name="live", passed=passed, reason=f"{reason}.")


def _loss_not_ruled_out(found: Comparison, gate: GateSettings) -> Iterator[Check]:
    worst = min(max(found.margin - found.gain, -found.plain_gain), 1)
    if worst <= gate.max_loss:
        return
    reason = (
        f"Too little evidence: on {found.rows:,} rows, {found.summary}, and a loss of "
        f"{found.size(worst)} can't be ruled out "
        f"(gate.max_loss allows {found.size(gate.max_loss)}). "
    )
    # Enough for a model as good as the live one to pass four times in five.
    error = found.margin / z_score(gate.confidence)
    wanted = found.rows * ((found.margin + z_score(0.8) * error) / max(gate.max_loss, 1e-3)) ** 2
    more = float(f"{max(wanted - found.rows, found.rows / 2):.1g}")
    reason += f"About {more:,.0f} more labelled rows, in the data or as --eval, should settle it."
    yield Check(name="evidence", passed=False, reason=reason)


def _creeping_loss(
    shortfall: float, baseline: Baseline, found: Comparison, gate: GateSettings
) -> Iterator[Check]:
    """Retrain often enough and a worse model gets lucky, so noise counts against the candidate."""
    least = gate.tolerance * (_LEAST_SHARE_IF_BEHIND if baseline.shortfall > 0 else 1)
    allowed = max(gate.tolerance + _USUAL_NOISE - found.margin, least)
    if shortfall > max(allowed, baseline.shortfall):
        opening = "Small losses have added up" if baseline.shortfall > 0 else "It seems worse"
        reason = (
            f"{opening}: {METRIC_NAMES[gate.metric]} would be {found.size(shortfall)} worse "
            f"than that of the best earlier version, and on {found.rows:,} rows the tolerance "
            f"allows {found.size(allowed)}."
        )
        yield Check(name="shortfall", passed=False, reason=reason)


def _lost_classes(learned: Learning, baseline: Baseline) -> Iterator[Check]:
    if lost := set(baseline.classes) - set(learned.classes):
        names = some_of(lost)
        reason = f"The live model answers {names}, but the data has no such rows to train on."
        yield Check(name="classes", passed=False, reason=reason)


def _renamed_classes(rows: pd.DataFrame, learned: Learning, baseline: Baseline) -> Iterator[Check]:
    if baseline.vouched or not baseline.verdict:
        return
    labels, own = rows[LABEL].to_numpy(), baseline.verdict.candidate
    for new, old in absorbed(labels, rows[LIVE_PREDICTED].to_numpy(), own):
        if new in baseline.classes or new not in learned.classes:
            continue
        same = old not in learned.classes or abbreviates(new, old)
        if not (same or learned.task.tagged):
            pair = rows[rows[LABEL].isin([new, old])]
            logs = learned.task.logits(np.stack(list(pair[PROBABILITIES])))
            odds = (
                logs[:, learned.task.classes.index(new)] - logs[:, learned.task.classes.index(old)]
            )
            same = inseparable(odds[pair[LABEL] == new], odds[pair[LABEL] == old])
        if same:
            yield Check(name="renamed", passed=False, reason=describe_rename(new, old))


def _fallen(rows: pd.DataFrame, baseline: Baseline) -> tuple[float, float] | None:
    if not baseline.verdict:
        return None
    own = baseline.verdict.candidate
    return collapse(rows[LABEL].to_numpy(), rows[LIVE_PREDICTED].to_numpy(), own)


def _changed_task(
    rows: pd.DataFrame, fallen: tuple[float, float] | None, baseline: Baseline
) -> Iterator[Check]:
    """Data that replaces the blessed rows can't be checked against them, so check its labels."""
    if baseline.vouched or not baseline.verdict or not fallen:
        return
    if rows[REFERENCE].sum() < baseline.verdict.candidate.rows / 2:
        reason = (
            "The rows that the live model was blessed on have been replaced, and its recall on "
            "the new ones is {:.1%} against {:.1%}: the labels may be swapped.".format(*fallen)
        )
        yield Check(name="task", passed=False, reason=reason)
