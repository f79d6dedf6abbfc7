"""What the Evaluator leaves in its `evaluation` artifact, readable without TensorFlow."""

from pydantic import BaseModel

from reviewflow.storage import Location
from reviewflow.tasks.scores import Scores

VERDICT_FILE = "verdict.json"
# A row for each text that was judged: the Examples' columns, and those named below.
SCORES_FILE = "scores.parquet"
# Each row that the model learned from, without its text. See `Learned`.
TRAINED_FILE = "trained.parquet"

PREDICTED = "predicted"
LIVE_PREDICTED = "live_predicted"
LIVE_SCORE = "live_score"
# The log-odds of the label against its strongest rival: above 0 where the answer is right.
MARGIN, RIVAL = "margin", "rival"
LIVE_MARGIN, LIVE_RIVAL = "live_margin", "live_rival"
LIVE_PROBABILITIES = "live_probabilities"
LIVE_CONFIDENT, LIVE_FAMILIARITY = "live_confident", "live_familiarity"
CORRECTED = "corrected"  # `correct` has changed its label since the live model was judged
CURRENT = "current"  # among the rows whose scores this run reports
REFERENCE = "reference"  # among the rows that the live model was blessed on
FAIR = "fair"  # neither model's answer comes from a fit that learned from it


class Comparison(BaseModel):
    """The gate's metric for both models on the same rows."""

    on: str
    rows: int
    candidate: float
    live: float
    smoothed_gain: float | None = None
    margin: float
    """The gain is known to within this, one-sided, at `gate.confidence`."""
    unit: float = 1.0
    """The change in the metric that is a gain of 1. For an error, minus the scale's extent."""
    summary: str = ""
    """Both figures with their intervals, as part of a sentence."""

    def size(self, gain: float) -> str:
        """A gain or loss in the metric's own terms, without its sign."""
        return f"{100 * gain:.1f} points" if self.unit == 1 else f"{gain * abs(self.unit):.3f}"

    @property
    def plain_gain(self) -> float:
        return (self.candidate - self.live) / self.unit

    @property
    def gain(self) -> float:
        """The candidate's lead, with part credit for near misses where the record has that."""
        return self.plain_gain if self.smoothed_gain is None else self.smoothed_gain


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
    """How far the candidate is below the best of its predecessors. A small lead is negative."""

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
