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
    lower_is_better: bool = False

    @property
    def merit(self) -> float:
        return (self.score or 0) * (-1 if self.lower_is_better else 1)


TRIALS = TypeAdapter(list[Trial])


def best_of(trials: list[Trial]) -> Trial:
    """The best score; among equals the lowest loss, and then the earliest."""
    return min(trials, key=lambda trial: (trial.score is None, -trial.merit, trial.loss or 0))
