"""What the Evaluator leaves in its `evaluation` artifact, readable without TensorFlow."""

from pydantic import BaseModel

from reviewflow.storage import Location
from reviewflow.tasks.scores import Scores

VERDICT_FILE = "verdict.json"
# A row for each text that was judged: the Examples' columns, and those named below.
SCORES_FILE = "scores.parquet"
# The key and label of each row that the model learned from.
TRAINED_FILE = "trained.parquet"

PREDICTED = "predicted"
LIVE_PREDICTED = "live_predicted"
LIVE_SCORE = "live_score"
CURRENT = "current"  # in this run's gate split
REFERENCE = "reference"  # among the rows that the live model was blessed on
FAIR = "fair"  # the live model did not train on it


class Comparison(BaseModel):
    """The gate's metric for both models on the same rows."""

    on: str
    rows: int
    candidate: float
    live: float
    margin: float
    """The difference is known to within this, one-sided, at `gate.confidence`."""


class Check(BaseModel):
    name: str
    passed: bool
    reason: str


class Verdict(BaseModel):
    checks: list[Check]
    candidate: Scores
    live: Scores | None = None
    comparisons: list[Comparison] = []
    shortfall: float = 0.0
    """How far the candidate is below the best of its line of predecessors."""

    @property
    def blessed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def reasons(self) -> list[str]:
        """Those that decided it: the failed checks, or else all."""
        return [check.reason for check in self.checks if check.passed == self.blessed]

    @classmethod
    def read(cls, evaluation: Location) -> "Verdict":
        return cls.model_validate_json((evaluation / VERDICT_FILE).read_bytes())
