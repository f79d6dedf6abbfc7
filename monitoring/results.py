"""What `monitor` reports. Shares run from 0 to 1."""

from datetime import datetime

from pydantic import BaseModel

from reviewflow.notebook import Shown


class NewWord(BaseModel):
    word: str
    share: float
    """Of the traffic's texts, those that hold it."""
    known_share: float


class Findings(BaseModel):
    rows: int
    """All the texts. The figures come from a sample if there are many."""
    new_share: float | None = None
    """Roughly the share of them that is unlike the training texts. None if it can't be told."""
    unsure_share: float | None = None
    """Answers that are not `confident`."""
    low_score_share: float | None = None
    """Answers less sure than 95% of those that the gate saw."""
    labels: dict[str, float] = {}
    """The share of answers with each class or tag."""
    estimated_accuracy: float | None = None
    """The share of whole answers that are right: for tags, the set; for a scale, the step."""
    accuracy_interval: tuple[float, float] | None = None
    no_estimate: str | None = None
    """Why there is none."""
    reasons: list[str] = []
    """For saying that it has drifted. They quote no text."""


class Period(Findings):
    start: datetime
    """In UTC."""
    requests: int
    drifted: bool | None = None
    """None if there are too few texts to tell, or it is one of many earlier periods."""


class Monitored(Shown, Findings):
    name: str
    version: int
    drifted: bool
    new_words: list[NewWord] = []
    examples: list[str] = []
    """The texts that are least like what the model knows, if the traffic has drifted."""
    known_accuracy: float | None = None
    """On the gate's rows."""
    known_labels: dict[str, float] = {}
    scored: int = 0
    """How many of the texts the figures on answers come from."""
    dropped: int = 0
    """Requests that a server could not log."""
    notes: list[str] = []
    periods: list[Period] = []
    """Those with any traffic, oldest first."""
