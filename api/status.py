"""The live model, the runs, and where each version came from. Works during a run."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from reviewflow.api.canary_status import CanaryStatus, canary_status
from reviewflow.corpus.summary import RowCounts
from reviewflow.errors import InputError
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.gate.verdict import Verdict
from reviewflow.notebook import Shown
from reviewflow.serving.traffic.log_files import logs_of
from reviewflow.serving.traffic.trials import Trials
from reviewflow.store.candidates import held_run
from reviewflow.store.history import History
from reviewflow.store.locking import abandoned, is_busy
from reviewflow.store.records import Acceptance, Outcome, Run, SetAside
from reviewflow.store.releases import Release
from reviewflow.tasks.scores import Figures, Scores
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace, versions_in


class RunSummary(BaseModel):
    id: int
    outcome: Outcome
    started: datetime
    finished: datetime | None
    version: int | None
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    figures: Figures
    reasons: list[str]
    rows: RowCounts
    files: dict[str, str]
    """SHA-256 by path, of all the data that it used."""
    set_aside: list[SetAside]
    seconds: dict[str, float]
    code_version: str
    report: Path | None


class Lineage(BaseModel):
    version: int
    action: str
    at: datetime
    run: int
    kept: bool
    """Still on disk, so that a rollback can reach it."""
    files: dict[str, str]
    settings: dict[str, Any]
    code_version: str | None
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    figures: Figures
    metrics: Scores | None
    """None once retention has removed the evaluation."""


class LogsStatus(BaseModel):
    files: int
    size_bytes: int
    dropped: int
    """Requests that a server could not log."""
    oldest: datetime | None
    newest: datetime | None


class Status(Shown, BaseModel):
    name: str
    live_version: int | None
    busy: bool
    runs: list[RunSummary]
    versions: list[Lineage]
    set_aside: list[SetAside]
    accepted: list[Acceptance]
    held_run: int | None = None
    """The run whose model waits for `canary` or `promote`."""
    canary: CanaryStatus | None = None
    """The newest, even if it has ended."""
    request_logs: LogsStatus | None = None
    others: list["Status"] = []
    """The workspace's other models, unless one was asked for."""


def status(*, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None) -> Status:
    history = History(Workspace.open(workspace))
    names = {*history.workspace.model_names(), *(run.name for run in history.runs())}
    if model and model not in names:
        raise InputError(f"{history.workspace.root} has no model named {model!r}.")
    pushed = history.workspace.model_names()
    ordered = sorted(names, key=lambda name: (name not in pushed, name != DEFAULT_MODEL_NAME, name))
    first, *others = (
        _status_of(history, name)
        for name in ([model] if model else ordered or [DEFAULT_MODEL_NAME])
    )
    return first.model_copy(update={"others": others})


def _status_of(history: History, name: str) -> Status:
    opened = history.workspace
    busy = is_busy(opened)
    runs, releases = history.runs(name), history.releases(name)
    if not busy and not is_busy(opened):
        dead = [run.outcome == "running" and not run.stepwise for run in runs]
        runs = [abandoned(r, releases) if gone else r for r, gone in zip(runs, dead, strict=True)]
    by_id = {run.pipeline_run_id: run for run in runs}
    accepted = history.acceptances(name)
    let_in = {acceptance.digest for acceptance in accepted}
    return Status(
        name=name,
        live_version=opened.live_version(name),
        busy=busy,
        runs=[_summary(opened, run) for run in runs],
        versions=[_lineage(history, one, by_id.get(one.pipeline_run)) for one in releases],
        set_aside=[
            SetAside.of(span)
            for run in runs[-1:]
            for span in run.spans_that_are("set_aside")
            if span.digest not in let_in
        ],
        accepted=accepted,
        held_run=held.id if (held := held_run(history, name)) else None,
        canary=canary_status(Trials(opened, name)),
        request_logs=_logs(opened, name),
    )


def _logs(workspace: Workspace, name: str) -> LogsStatus | None:
    try:
        places = logs_of(workspace, name)
        files = [file for place in places for file in place.files()]
        dropped = sum(place.dropped() for place in places)
    except PermissionError:
        return None
    if not files and not dropped:
        return None
    return LogsStatus(
        files=len(files),
        size_bytes=sum(file.size_bytes for file in files),
        dropped=dropped,
        oldest=min((datetime.fromtimestamp(file.started, UTC) for file in files), default=None),
        newest=max((datetime.fromtimestamp(file.modified, UTC) for file in files), default=None),
    )


def _files(run: Run) -> dict[str, str]:
    spans = [*run.spans_that_are("used"), *filter(None, [run.eval_span, run.unlabelled])]
    return {path: digest for span in spans for path, digest in span.files.items()}


def _summary(workspace: Workspace, run: Run) -> RunSummary:
    report = workspace.report(run.id)
    copied = {key: getattr(run, key) for key in RunSummary.model_fields if hasattr(run, key)}
    return RunSummary(
        **copied,
        files=_files(run),
        report=report if os.access(report, os.R_OK) else None,
    )


def _lineage(history: History, release: Release, run: Run | None) -> Lineage:
    kept = release.version in versions_in(history.workspace.serving / release.name)
    evaluation = history.outputs(run).evaluation if run and kept else None
    metrics = Verdict.read(evaluation).candidate if evaluation else None
    scored = metrics or run
    return Lineage(
        version=release.version,
        action=release.action,
        at=release.at,
        run=release.run,
        kept=kept,
        files=_files(run) if run else {},
        settings=release.settings,
        code_version=run.code_version if run else None,
        accuracy=scored.accuracy if scored else None,
        accuracy_interval=scored.accuracy_interval if scored else None,
        figures=scored.figures if scored else Figures(),
        metrics=metrics,
    )
