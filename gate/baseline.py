"""What the gate asks of a model that would replace the live one. All of it is paired by row."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewflow.features import LABEL, PROBABILITIES
from reviewflow.gate.collapse import collapse
from reviewflow.gate.noise import credit, paired_gain
from reviewflow.gate.renames import abbreviates, absorbed, describe_rename, inseparable
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.slices import slice_columns, slice_title
from reviewflow.gate.verdict import (
    FAIR,
    LIVE_MARGIN,
    LIVE_PREDICTED,
    LIVE_RIVAL,
    MARGIN,
    PREDICTED,
    REFERENCE,
    RIVAL,
    Check,
    Comparison,
    Verdict,
)
from reviewflow.tasks.metrics import scores_of, z_score
from reviewflow.tasks.scores import METRIC_NAMES
from reviewflow.terminal import some_of

_LEAST_SLICE_ROWS = 5
# Chosen with benchmarks/gate.py, on other draws than those that it reports.
_USUAL_NOISE, _LEAST_SHARE_IF_BEHIND = 0.0075, 0.3


@dataclass(frozen=True)
class Learning:
    """What the candidate knows of classes."""

    classes: Collection[str]
    """Those that it had rows of."""
    columns: list[str]
    """Those of its probabilities, in order."""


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
    rows = rows[rows[FAIR]]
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
    comparisons = [_compare(on, part, gate) for on, part in parts.items() if len(part)]
    checks += [_no_worse(comparison, gate) for comparison in comparisons]
    overall = comparisons[0] if len(comparisons) == 1 else _compare("all rows", rows, gate)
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
        checks += _collapsed_slices(rows, gate)
    return checks, comparisons + [overall] * (len(comparisons) > 1), shortfall


def _compare(on: str, rows: pd.DataFrame, gate: GateSettings) -> Comparison:
    labels = rows[LABEL].to_numpy()
    candidate, live = (scores_of(labels, rows[n].to_numpy()) for n in (PREDICTED, LIVE_PREDICTED))
    gain, error = paired_gain(
        gate.metric,
        labels,
        [rows[name].to_numpy() for name in (RIVAL, LIVE_RIVAL)],
        [credit(rows[name].to_numpy()) for name in (MARGIN, LIVE_MARGIN)],
    )
    return Comparison(
        on=on,
        rows=len(rows),
        candidate=getattr(candidate, gate.metric),
        live=getattr(live, gate.metric),
        smoothed_gain=gain,
        margin=z_score(gate.confidence) * error,
    )


def _no_worse(found: Comparison, gate: GateSettings) -> Check:
    passed = found.gain + found.margin >= -gate.tolerance
    reason = (
        f"On {found.on} ({found.rows:,}), {METRIC_NAMES[gate.metric]} is {found.candidate:.1%} "
        f"against the live model's {found.live:.1%}. With part credit for close calls, the "
        "change is "
        f"{100 * (found.gain - found.margin):+.1f} to {100 * (found.gain + found.margin):+.1f} "
        "points"
    )
    if not passed:
        reason += f": worse by more than the tolerance ({100 * gate.tolerance:g})"
    return Check(name="live", passed=passed, reason=f"{reason}.")


def _loss_not_ruled_out(found: Comparison, gate: GateSettings) -> Iterator[Check]:
    worst = min(max(found.margin - found.gain, found.live - found.candidate), 1)
    if worst <= gate.max_loss:
        return
    reason = (
        f"Too little evidence: on {found.rows:,} rows, {METRIC_NAMES[gate.metric]} is "
        f"{found.candidate:.1%} against the live model's {found.live:.1%}, and a loss of "
        f"{100 * worst:.1f} points can't be ruled out (gate.max_loss is {100 * gate.max_loss:g}). "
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
            f"{opening}: {METRIC_NAMES[gate.metric]} would be {100 * shortfall:.1f} points below "
            f"that of the best earlier version, and on {found.rows:,} rows the tolerance allows "
            f"{100 * allowed:.1f}."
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
        pair = rows[rows[LABEL].isin([new, old])]
        logs = np.log(np.stack(list(pair[PROBABILITIES])) + 1e-20)
        same = old not in learned.classes or abbreviates(new, old)
        if not same:
            odds = logs[:, learned.columns.index(new)] - logs[:, learned.columns.index(old)]
            same = inseparable(odds[pair[LABEL] == new], odds[pair[LABEL] == old])
        if same:
            yield Check(name="renamed", passed=False, reason=describe_rename(new, old))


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
