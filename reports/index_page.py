"""The page that charts each model's versions and links its runs."""

from dataclasses import dataclass
from pathlib import Path

from reviewflow.reports.charts import Axis, Line, Plot
from reviewflow.reports.pages import write_page
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.releases import Release
from reviewflow.workspace import Workspace, versions_in

_MOST_RUNS = 200


@dataclass(frozen=True)
class VersionRow:
    release: Release
    accuracy: float | None
    kept: bool


@dataclass(frozen=True)
class Model:
    name: str
    live_version: int | None
    versions: list[VersionRow]
    plot: Plot | None
    runs: list[Run]
    """The newest, and any older one that still has its report."""
    unlisted: int


def index_path(workspace: Workspace) -> Path:
    return workspace.reports / "index.html"


def write_index_page(history: History) -> None:
    workspace, runs = history.workspace, history.runs()
    links = {run.id: path.name for run in runs if (path := workspace.report(run.id)).exists()}
    models = [
        _model(history, name, [run for run in runs if run.name == name], links)
        for name in sorted({run.name for run in runs})
    ]
    write_page(index_path(workspace), "index.html", models=models, links=links)


def _model(history: History, name: str, runs: list[Run], links: dict[int, str]) -> Model:
    accuracy = {run.pipeline_run_id: run.accuracy for run in runs}
    kept = versions_in(history.workspace.serving / name)
    versions = [
        VersionRow(release, accuracy.get(release.pipeline_run), release.version in kept)
        for release in history.releases(name)
    ]
    listed = [run for run in runs[:-_MOST_RUNS] if run.id in links] + runs[-_MOST_RUNS:]
    live = history.workspace.live_version(name)
    return Model(name, live, versions, _plot(versions), listed, len(runs) - len(listed))


def _plot(versions: list[VersionRow]) -> Plot | None:
    scored = [(one.release, one.accuracy) for one in versions if one.accuracy is not None]
    if not scored:
        return None
    points = [(release.version, accuracy) for release, accuracy in scored]
    tips = [f"Version {r.version}: {share:.1%}, {r.action} of run {r.run}" for r, share in scored]
    # With a point to spare each way, so that noise does not look like a cliff.
    shares = [accuracy + room for _, accuracy in scored for room in (-0.01, 0.01)]
    return Plot(
        "Accuracy by version",
        Axis.counting(points[0][0], points[-1][0], "Version"),
        Axis.of_shares(shares),
        [Line("", "candidate", points, tips)],
        "Each on the gate's rows of its own run, which change as data arrives.",
    )
