"""What a run tells its caller."""

import shlex
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from reviewflow.corpus.summary import RowCounts
from reviewflow.pipeline.records import Run, Span
from reviewflow.workspace import Workspace

REFUSED_STATUS = 3
RunOutcome = Literal["pushed", "refused", "unchanged", "held"]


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


class RunResult(BaseModel):
    outcome: RunOutcome
    run: int | None
    """Where nothing has changed, the run that last saw this data."""
    version: int | None
    """The version that was pushed or, if nothing changed, that stays live."""
    live_version: int | None
    accuracy: float | None
    """On the gate's rows."""
    reasons: list[str]
    notes: list[str]
    set_aside: list[SetAside]
    waiting: list[str]
    """Spans that are still being written."""
    rows: RowCounts
    seconds: dict[str, float]
    report: Path | None

    @property
    def exit_status(self) -> int:
        return REFUSED_STATUS if self.outcome == "refused" else 0


def report_path(workspace: Workspace, run: int) -> Path:
    return workspace.reports / f"run-{run}.html"


def log_path(workspace: Workspace, run: int) -> Path:
    return workspace.logs / f"run-{run}.log"


def set_aside_in(run: Run) -> list[SetAside]:
    return [SetAside.of(span) for span in run.spans_that_are("set_aside")]


def result_of(
    workspace: Workspace, run: Run, outcome: RunOutcome, reasons: list[str], like: Run | None
) -> RunResult:
    """`run` gives the data's state, and `like` the verdict: itself, or the run that it repeats."""
    live = workspace.live_version(run.name)
    report = report_path(workspace, like.id) if like else None
    return RunResult(
        outcome=outcome,
        run=like.id if like else None,
        version=live if outcome in ("pushed", "unchanged") else None,
        live_version=live,
        accuracy=like.accuracy if like else None,
        reasons=reasons,
        notes=run.notes,
        set_aside=set_aside_in(run),
        waiting=[span.name for span in run.spans_that_are("waiting")],
        rows=run.rows,
        seconds=run.seconds,
        report=report if report and report.is_file() else None,
    )
