"""Whether a model does far worse on some rows than on those that it was blessed on."""

import numpy as np

from reviewflow.tasks.metrics import scores_of, z_score
from reviewflow.tasks.scores import Scores

_CONFIDENCE = 0.99
_LEAST_FALL = 0.1
# Classes with this many rows weigh the same, so a change in their balance is no collapse.
_FULL_WEIGHT_ROWS = 30


def collapse(labels: np.ndarray, answers: np.ndarray, own: Scores) -> tuple[float, float] | None:
    """The mean recall here and on its own rows, if it has clearly fallen halfway to guessing.

    Rows with a label that the model was not judged on don't count.
    """
    judged = {name: scores for name, scores in own.classes.items() if scores.rows}
    found = scores_of(labels, answers).classes if len(labels) else {}
    names = [name for name in judged if name in found and found[name].rows]
    if not names:
        return None
    rows = np.array([found[name].rows for name in names])
    hits = rows * [found[name].recall for name in names]
    own_rows = np.array([judged[name].rows for name in names])
    own_recall = np.array([judged[name].recall for name in names])
    weights = np.minimum(np.minimum(rows, own_rows), _FULL_WEIGHT_ROWS)
    weights = weights / weights.sum()

    here, before = float(weights @ (hits / rows)), float(weights @ own_recall)
    fall = max((before - 1 / len(judged)) / 2, _LEAST_FALL)
    # The line lies halfway, so half of the error in the model's own score reaches it.
    variance = _variance(hits, rows) + _variance(own_recall * own_rows, own_rows) / 4
    error = float(np.sqrt(weights**2 @ variance))
    return (here, before) if here + z_score(_CONFIDENCE) * error < before - fall else None


def _variance(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    smoothed = (hits + 1) / (rows + 2)
    return smoothed * (1 - smoothed) / rows
