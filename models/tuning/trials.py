"""Trials, and the files in which the Tuner hands them on. Readable without TensorFlow."""

from typing import Any

from pydantic import BaseModel, TypeAdapter

# As TFX's own Tuner names them.
BEST_FILE = "best_hyperparameters.txt"
RESULTS_FILE = "tuner_results.json"


class Trial(BaseModel):
    values: dict[str, Any]
    """By dotted key."""
    score: float | None = None
    """`gate.metric` on the validation rows; None if the trial did not finish."""
    loss: float | None = None
    seconds: float = 0.0
    fault: str | None = None


TRIALS = TypeAdapter(list[Trial])


def best_of(trials: list[Trial]) -> Trial:
    """The highest score; among equals the lowest loss, and then the earliest."""
    return min(
        trials, key=lambda trial: (trial.score is None, -(trial.score or 0), trial.loss or 0)
    )
