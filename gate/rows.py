"""The rows on which the gate judges: this run's, and those the live model was blessed on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewflow.features import (
    CORRECTIONS_SPAN,
    GROUP,
    KEY,
    LABEL,
    LENGTH,
    LIVE_TEXT,
    PROBABILITIES,
    SLICE_PREFIX,
    SPAN,
    TEXT,
)
from reviewflow.gate.learned import Learned, keys_of
from reviewflow.gate.settings import GateContext
from reviewflow.gate.verdict import (
    CORRECTED,
    CURRENT,
    FAIR,
    LIVE_PROBABILITIES,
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
    learned: Learned

    @classmethod
    def read(cls, evaluation: Location) -> "LiveRecord":
        scores, trained = (
            pd.read_parquet(readable(evaluation / name)) for name in (SCORES_FILE, TRAINED_FILE)
        )
        return cls(scores[scores[CURRENT]], Learned.stored(trained))


def gate_rows(
    judged: pd.DataFrame, learned: Learned, live: LiveRecord | None, context: GateContext
) -> pd.DataFrame:
    """The rows to score, flagged as current, reference and fair.

    `judged` are this run's, with CURRENT set. Where a model learned from a row and cross-scored
    it, those probabilities are filled in. Its export answers the others.
    """
    slices = list(judged.filter(regex=f"^{SLICE_PREFIX}"))
    columns = [TEXT, LIVE_TEXT, LABEL, KEY, GROUP, SPAN, LENGTH, *slices]
    rows = judged[[*columns, CURRENT]].astype({GROUP: "Int64"}).reset_index(drop=True)
    rows = rows.assign(**{REFERENCE: False, FAIR: True}, **learned.answers(rows[KEY]))
    if live is None:
        return rows[rows[CURRENT]]

    live_keys = _live_keys(rows)
    old = live.blessed_on.assign(**{LIVE_TEXT: None})
    old = old.assign(**{name: None for name in columns if name not in old})[columns]
    rows[REFERENCE], old = _reference(rows.assign(**{KEY: live_keys}), old, context)
    old = old.astype({GROUP: "Int64"} | dict.fromkeys(slices, object))
    old = old.assign(**{CURRENT: False, REFERENCE: True}, **learned.answers(old[KEY]))
    # The splits keep this run's own rows from the candidate, but not from a warm start's weights.
    if context.warm_start:
        rows[FAIR] = _unseen(learned, rows, rows[TEXT], PROBABILITIES)
    old[FAIR] = _unseen(learned, old, old[TEXT], PROBABILITIES)
    rows = pd.concat([rows, old[old[FAIR]]], ignore_index=True) if old[FAIR].any() else rows

    live_texts = rows[LIVE_TEXT].fillna(rows[TEXT])
    rows = rows.assign(**live.learned.answers(_live_keys(rows), "live_"))
    relabelled = rows[KEY].isin(live.blessed_on[KEY]) & ~_pairs(rows).isin(_pairs(live.blessed_on))
    rows[CORRECTED] = relabelled & (rows[SPAN] == CORRECTIONS_SPAN)
    # A record without sketches still tells which of today's groups hold a text that it learned.
    known_groups = learned.rows[GROUP][learned.rows[KEY].isin(live.learned.rows[KEY])].dropna()
    rows[FAIR] &= _unseen(live.learned, rows, live_texts, LIVE_PROBABILITIES)
    rows[FAIR] &= rows[LIVE_PROBABILITIES].notna() | ~rows[GROUP].isin(known_groups).astype(bool)
    enough = (rows[FAIR] & rows[CURRENT]).sum() >= MIN_GATE_ROWS
    return rows[rows[FAIR] | (rows[CURRENT] & (not enough))]


def _live_keys(rows: pd.DataFrame) -> pd.Series:
    """Of the texts as the live model reads them."""
    keys, other = rows[KEY].copy(), rows[LIVE_TEXT].notna()
    keys[other] = keys_of(rows[LIVE_TEXT][other])
    return keys


def _unseen(learned: Learned, rows: pd.DataFrame, texts: pd.Series, crossed: str) -> pd.Series:
    unseen = rows[crossed].notna()
    if (rest := ~unseen).any():
        unseen[rest] = ~learned.knows(texts[rest], rows[GROUP][rest], rows[LABEL][rest])
    return unseen


def _reference(
    rows: pd.DataFrame, old: pd.DataFrame, context: GateContext
) -> tuple[pd.Series, pd.DataFrame]:
    """Which of `rows` the live model was blessed on, and the blessed rows that they lack.

    The rows of a span that was edited or removed are withdrawn, unless the data still holds them.
    """
    old = old[old[KEY].isin(rows[KEY]) | ~old[SPAN].isin(context.changed_spans)]
    unchanged = _pairs(old).isin(_pairs(rows))
    relabelled = old[KEY].isin(rows[KEY]).to_numpy() & ~unchanged
    by_hand = old[KEY].isin(rows[KEY][rows[SPAN] == CORRECTIONS_SPAN]).to_numpy()
    by_hand = by_hand | (old[SPAN] == CORRECTIONS_SPAN).to_numpy()  # a batch that was undone
    corrected = (relabelled & ~by_hand).sum() <= _MOST_CORRECTED * len(old)
    blessed = rows[KEY].isin(old[KEY]) if corrected else _pairs(rows).isin(_pairs(old))
    old = old[~unchanged & ~(relabelled & corrected)]
    # A purge erases the kept texts; those that the data still holds are found by their keys.
    held = old[KEY].map(rows.drop_duplicates(KEY).set_index(KEY)[TEXT])
    old = old.assign(**{TEXT: old[TEXT].where(old[TEXT].notna(), held)})
    # The kept texts lack a column that the candidate needs, or have one that it must not see.
    return blessed, old[old[TEXT].notna() & (not context.other_columns)]


def _pairs(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[[KEY, LABEL]])


def picked_rows(rows: pd.DataFrame, live: LiveRecord, classes: int) -> pd.DataFrame:
    """Rows of spans of mistakes, for the live model alone to answer, where it honestly can."""
    texts = rows[LIVE_TEXT].fillna(rows[TEXT])
    rows = rows.assign(**live.learned.answers(_live_keys(rows), "live_"))
    rows = rows[_unseen(live.learned, rows, texts, LIVE_PROBABILITIES)]
    unasked = [np.zeros(classes, np.float32)] * len(rows)
    return rows.assign(**{PROBABILITIES: unasked, CURRENT: False, FAIR: False})
