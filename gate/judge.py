"""The verdict on a scored candidate."""

from collections.abc import Sequence

import pandas as pd

from reviewflow.gate.baseline import Baseline, Learning, against_live
from reviewflow.gate.floors import floor_checks, hopeless_slices
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import CURRENT, Check, Verdict
from reviewflow.tasks.scores import Scores


def judge(
    rows: pd.DataFrame,
    candidate: Scores,
    gate: GateSettings,
    *,
    learned: Learning,
    faults: Sequence[str] = (),
    baseline: Baseline | None = None,
    live: Scores | None = None,
) -> Verdict:
    """`rows` are `gate_rows` with each model's answers. Any of `faults` refuses the model."""
    checks = [Check(name="data", passed=False, reason=fault) for fault in faults]
    checks += floor_checks(rows[rows[CURRENT]], candidate, learned.task, gate)
    if baseline is None:
        checks += hopeless_slices(candidate, gate)
        if not faults:
            reason = "No model is live, so nothing was compared."
            checks.append(Check(name="live", passed=True, reason=reason))
        return Verdict(checks=checks, candidate=candidate)
    compared, comparisons, shortfall = against_live(rows, learned, baseline, gate)
    return Verdict(
        checks=checks + compared,
        candidate=candidate,
        live=live,
        comparisons=comparisons,
        shortfall=shortfall,
    )
