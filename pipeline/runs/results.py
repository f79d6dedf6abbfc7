"""What a run tells its caller."""

from pathlib import Path

from reviewflow.corpus.summary import RowCounts
from reviewflow.features import LabelKind
from reviewflow.notebook import Shown
from reviewflow.serving.demands import Demands
from reviewflow.store.records import Run, RunOutcome, SetAside
from reviewflow.tasks.scores import Figures
from reviewflow.workspace import Workspace

REFUSED_STATUS = 3


class RunResult(Shown, Figures):
    outcome: RunOutcome
    run: int | None
    """Where nothing has changed, the run that last saw this data."""
    version: int | None
    """The version that was pushed or, if nothing changed, that stays live."""
    live_version: int | None
    accuracy: float | None
    """On the gate's rows, as are the other figures."""
    kind: LabelKind | None = None
    pretrained: str | None
    """The model's pretrained encoder, or the first of them."""
    accuracy_interval: tuple[float, float] | None = None
    reasons: list[str]
    notes: list[str]
    set_aside: list[SetAside]
    waiting: list[str]
    """Spans that are still being written."""
    rows: RowCounts
    seconds: dict[str, float]
    report: Path | None
    serving: Demands | None = None
    """What the model takes to serve, beside the live one."""

    @property
    def exit_status(self) -> int:
        return REFUSED_STATUS if self.outcome == "refused" else 0


def result_of(
    workspace: Workspace, run: Run, outcome: RunOutcome, reasons: list[str], like: Run | None
) -> RunResult:
    """`run` gives the data's state, and `like` the verdict: itself, or the run that it repeats."""
    live = workspace.live_version(run.name)
    report = workspace.report(like.id) if like else None
    return RunResult(
        **dict(like.figures) if like else {},
        kind=like.kind if like and like.classes else None,
        outcome=outcome,
        run=like.id if like else None,
        version=live if outcome in ("pushed", "unchanged") else None,
        live_version=live,
        accuracy=like.accuracy if like else None,
        pretrained=like.reading.sources[0].name if like and like.reading else None,
        accuracy_interval=like.accuracy_interval if like else None,
        reasons=reasons,
        notes=run.notes,
        set_aside=run.set_aside,
        waiting=[span.name for span in run.spans_that_are("waiting")],
        rows=run.rows,
        seconds=run.seconds,
        serving=like.serving if like else None,
        report=report if report and report.is_file() else None,
    )
