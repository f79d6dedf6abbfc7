"""What ML Metadata holds about each run. These are part of the workspace format."""

import shlex
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, field_serializer

from reviewflow.corpus.strays import may_be_a_text
from reviewflow.corpus.summary import ReadSummary, RowCounts
from reviewflow.features import GATE, LabelKind
from reviewflow.models.pretrained.source import Reading
from reviewflow.serving.demands import Demands
from reviewflow.settings.schema import Settings
from reviewflow.settings.stored import migrated
from reviewflow.tasks.kinds import AnyTask, new_task
from reviewflow.tasks.metrics import interval_of
from reviewflow.tasks.scores import Figures, Metric

# Only stored workspaces hold "compiled", which `reviewflow kubeflow` once recorded.
Outcome = Literal["running", "pushed", "held", "refused", "failed", "interrupted", "compiled"]
RunOutcome = Literal["pushed", "refused", "unchanged", "held"]
"""As a run's caller is told it."""
SpanState = Literal["used", "set_aside", "waiting", "outside_window"]


def now() -> datetime:
    return datetime.now(UTC)


class Span(BaseModel):
    """A file or subfolder of a data folder, or else all the files that were named outright."""

    name: str
    folder: str | None
    """The data folder that holds it."""
    files: dict[str, str]
    """SHA-256 by path. A folder's covers the names and contents of its files."""
    digest: str
    stamp: str = ""
    """Sizes and times: while they stand, the files need not be hashed again."""
    state: SpanState = "used"
    reason: str = ""
    accepted: bool = False
    mistakes: bool = False
    """It holds mostly rows that the live model got wrong, so it is trained on but not judged on."""
    other_columns: bool = False
    """It was also read by the live model's text columns."""
    reading: str = ""
    """A hash of the settings that it was read with."""
    staged: str | None = None
    """Its folder under the workspace's `spans`."""
    summary: ReadSummary | None = None

    @field_serializer("summary")
    def _without_texts(self, summary: ReadSummary | None) -> ReadSummary | None:
        if summary is None:
            return None
        labels = {name: n for name, n in summary.labels.items() if not may_be_a_text(name, n)}
        return summary.model_copy(update={"labels": labels})


class SetAside(BaseModel):
    span: str
    reason: str
    advice: str

    @classmethod
    def of(cls, span: Span) -> "SetAside":
        advice = f"If it is sound, let it in with: reviewflow accept {shlex.quote(span.name)}"
        return cls(
            span=span.name,
            reason=span.reason,
            advice=advice if span.summary else "It is read again on each run.",
        )


class Run(BaseModel):
    id: int
    name: str
    started: datetime = Field(default_factory=now)
    finished: datetime | None = None
    outcome: Outcome = "running"
    reasons: list[str] = []
    notes: list[str] = []
    version: int | None = None
    accuracy: float | None = None
    judged_rows: int | None = None
    seconds: dict[str, float] = {}

    settings: Annotated[Settings, BeforeValidator(migrated)]
    keys_in_file: list[str] = []
    """The settings that came from a settings file."""
    format: int = 2
    """Of the workspace when it began. A record that does not say is of format 2 at most."""
    code_version: str
    spans: list[Span]
    """Oldest first."""
    eval_span: Span | None = None
    unlabelled: Span | None = None
    push: bool = True
    tuning: bool = False
    stepwise: bool = False
    """An orchestrator runs it, one process for each component."""
    live_version: int | None
    """When the run began."""
    fingerprint: str
    """Of all that decides the outcome."""
    model_key: str
    """Of the data and settings that decide the model."""

    classes: list[str] = []
    """Empty if nothing was trained."""
    positive_label: str | None = None
    kind: LabelKind = "single"
    values: list[float] = []
    """For a scale, each class's place on it."""
    figures: Figures = Figures()
    split_sizes: dict[str, int] = {}
    """With tags, `splits` do not add up to these."""
    spellings: dict[str, str] = {}
    """The class of each label in the files. Rows with any other label were set aside."""
    splits: dict[str, dict[str, int]] = {}
    """Rows by split and class."""
    reading: Reading | None = None
    """The pretrained encoders."""
    crossed: bool = False
    """The model learned from every row, and each was scored by a fit that left it out."""
    warm_folds: bool = False
    serving_fault: str | None = None
    serving: Demands | None = None

    @property
    def pipeline_run_id(self) -> str:
        # Workspaces may share a database server.
        return f"run-{self.id}-{self.started:%Y%m%dT%H%M%S%f}"

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        rows = self.judged_rows or self.rows_in(GATE)
        return None if self.accuracy is None or not rows else interval_of(self.accuracy, rows)

    @property
    def task(self) -> AnyTask:
        median = self.settings.gate.metric == "mae"
        return new_task(
            self.kind, self.classes, positive=self.positive_label, values=self.values, median=median
        )

    @property
    def metric(self) -> Metric:
        return self.task.judged_by(self.settings.gate.metric)

    def rows_in(self, split: str) -> int:
        return self.split_sizes.get(split) or sum(self.splits.get(split, {}).values())

    @property
    def text_columns(self) -> list[str]:
        """Those that the settings named, or else the one that was found in the newest span."""
        summaries = [span.summary for span in self.spans_that_are("used") if span.summary]
        return self.settings.data.text or [summary.text_column for summary in summaries[-1:]]

    def spans_that_are(self, state: SpanState) -> list[Span]:
        return [span for span in self.spans if span.state == state]

    @property
    def set_aside(self) -> list[SetAside]:
        return [SetAside.of(span) for span in self.spans_that_are("set_aside")]

    @property
    def rows(self) -> RowCounts:
        counts = [span.summary.rows for span in self.spans_that_are("used") if span.summary]
        return RowCounts(
            **{key: sum(getattr(rows, key) for rows in counts) for key in RowCounts.model_fields}
        )


class Acceptance(BaseModel):
    name: str
    span: str
    digest: str
    at: datetime = Field(default_factory=now)
