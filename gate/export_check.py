"""Cross-scoring judges fits like the exported one. This checks the export itself."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reviewflow.features import LABEL, LENGTH, PROBABILITIES
from reviewflow.gate.verdict import CURRENT, FAIR, PREDICTED, Check
from reviewflow.tasks.decision import Decision

_MOST_ROWS, _FEWEST_ROWS = 40, 10
_LEAST_RIGHT = 0.7


def easy_rows(rows: pd.DataFrame, decision: Decision) -> pd.DataFrame:
    """Short rows of every class that a fit got clearly right without having seen them."""
    rows = rows[rows[PROBABILITIES].notna()]
    if rows.empty:
        return rows
    found = np.stack(list(rows[PROBABILITIES]))
    right, sureness = decision.labels(found) == rows[LABEL], decision.sureness(found)
    easy = rows[right & (sureness >= np.median(sureness))].sort_values(LENGTH)
    easy = easy.iloc[np.argsort(easy.groupby(LABEL).cumcount(), kind="stable")[:_MOST_ROWS]]
    return easy.assign(**{PROBABILITIES: None, CURRENT: False, FAIR: False})


def export_faults(answered: pd.DataFrame) -> Iterator[Check]:
    """Given `easy_rows` with the export's answers."""
    right = int((answered[LABEL] == answered[PREDICTED]).sum())
    if len(answered) >= _FEWEST_ROWS and right < _LEAST_RIGHT * len(answered):
        reason = (
            f"The model that would be served gets only {right} of {len(answered)} easy training "
            "rows right, so its last fit went wrong. Try another training.seed."
        )
        yield Check(name="export", passed=False, reason=reason)
