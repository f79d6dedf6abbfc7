"""The rows on which the gate judges: this run's, and those the live model was blessed on."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from reviewflow.features import KEY, LABEL, LENGTH, SLICE_PREFIX, SPAN, TEXT
from reviewflow.gate.verdict import (
    CURRENT,
    FAIR,
    REFERENCE,
    SCORES_FILE,
    TRAINED_FILE,
)
from reviewflow.storage import Location, readable

# With fewer, not even a perfect score is beyond luck.
MIN_GATE_ROWS = 7
# Relabelling more of the blessed rows than this is a change of task, not a correction.
_MOST_CORRECTED = 0.25


@dataclass(frozen=True)
class LiveRecord:
    """What the Evaluator kept when it judged the model that is now live."""

    blessed_on: pd.DataFrame
    trained: pd.DataFrame

    @classmethod
    def read(cls, evaluation: Location) -> "LiveRecord":
        scores, trained = (
            pd.read_parquet(readable(evaluation / name)) for name in (SCORES_FILE, TRAINED_FILE)
        )
        return cls(scores[scores[CURRENT]], trained)


def gate_rows(
    gate: pd.DataFrame, trained: pd.DataFrame, live: LiveRecord | None, changed: Collection[str]
) -> pd.DataFrame:
    """The rows to score, flagged as current, reference and fair.

    `trained` holds the candidate's keys. `changed` names the spans that were edited or removed
    since the live model's run: their rows are withdrawn unless the data still holds them.
    """
    columns = [TEXT, LABEL, KEY, SPAN, LENGTH, *gate.filter(regex=f"^{SLICE_PREFIX}")]
    gate = gate[columns].assign(**{CURRENT: True, REFERENCE: False, FAIR: True})
    if live is None:
        return gate
    fair = ~gate[KEY].isin(live.trained[KEY])
    gate = gate[fair] if fair.sum() >= MIN_GATE_ROWS else gate.assign(**{FAIR: fair})

    old = live.blessed_on[~live.blessed_on[KEY].isin(trained[KEY])].reindex(columns=columns)
    still_held = old[KEY].isin(gate[KEY])
    old = old[still_held | ~old[SPAN].isin(changed)]
    unchanged = _pairs(old).isin(_pairs(gate))
    relabelled = old[KEY].isin(gate[KEY]).to_numpy() & ~unchanged
    corrected = relabelled.sum() <= _MOST_CORRECTED * len(old)
    gate = gate.assign(
        **{REFERENCE: gate[KEY].isin(old[KEY]) if corrected else _pairs(gate).isin(_pairs(old))}
    )
    old = old[~unchanged & ~(relabelled & corrected)]
    # A purge erases the kept texts; those that the data still holds are found by their keys.
    texts = old[TEXT].where(
        old[TEXT].notna(), old[KEY].map(gate.drop_duplicates(KEY).set_index(KEY)[TEXT])
    )
    old = old.assign(**{TEXT: texts, CURRENT: False, REFERENCE: True, FAIR: True})[texts.notna()]
    if old.empty:
        return gate
    old = old.astype({name: object for name in columns if name.startswith(SLICE_PREFIX)})
    return pd.concat([gate, old], ignore_index=True)


def _pairs(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[[KEY, LABEL]])
