"""What the gate asks of a model's confident answers."""

from collections.abc import Iterator

import pandas as pd

from reviewflow.features import CONFIDENT
from reviewflow.gate.noise import mean_and_error
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import FAIR, LIVE_CONFIDENT, Check
from reviewflow.model_card import ModelCard
from reviewflow.tasks.metrics import z_score


def coverage_checks(
    rows: pd.DataFrame, card: ModelCard, live: ModelCard | None, gate: GateSettings
) -> Iterator[Check]:
    """A user who asks for more precision than before means to lose coverage, but not all of it."""
    if card.abstention:
        mute = card.least_sureness > 1 and live is not None and live.least_sureness <= 1
        yield Check(name="abstention", passed=not mute, reason=card.abstention)
    rows = rows[rows[FAIR]]
    if (
        live is None
        or rows.empty
        or (card.promised_precision or 0) > (live.promised_precision or 0)
    ):
        return
    ours, theirs = (rows[name].to_numpy(float) for name in (CONFIDENT, LIVE_CONFIDENT))
    loss, error = mean_and_error(theirs - ours)
    if loss - z_score(gate.confidence) * error > gate.coverage_tolerance:
        reason = (
            f"It is confident of {ours.mean():.0%} of {len(rows):,} rows, and the live model of "
            f"{theirs.mean():.0%}: fewer by more than gate.coverage_tolerance "
            f"({gate.coverage_tolerance:.0%})."
        )
        yield Check(name="coverage", passed=False, reason=reason)
