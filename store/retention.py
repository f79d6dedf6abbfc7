"""Keeps a workspace's size bounded. Only what reviewflow wrote is ever removed."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reviewflow.atomic import remove_drafts
from reviewflow.serving.traffic.log_files import logs_of
from reviewflow.serving.traffic.trials import Trials
from reviewflow.settings.schema import RetentionSettings
from reviewflow.storage import Location, children, remove_folder
from reviewflow.store.artifacts import pipeline_root, remove_stale_copies
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.releases import Release, releasing
from reviewflow.workspace import Workspace, versions_in

DISCARDED = ".discarded"
_STAGED_NAME = re.compile(r"\.?[0-9a-f]{32}(\.draft|\.discarded)?")


def prune(history: History, name: str, retention: RetentionSettings) -> None:
    workspace, runs = history.workspace, history.runs(name)
    released = prune_versions(workspace.serving / name, retention.versions)
    trained = [run for run in runs if run.classes]
    held = [run.id for run in trained if run.outcome == "held"][-1:]
    held += _prune_traffic(workspace, name)

    keep = {path for run in trained[-retention.runs :] for path in history.outputs(run).paths()}
    for run in (run for run in trained if run.id in (*released, *held)):
        keep |= history.outputs(run).paths(for_a_version=True)
    for folder in set(artifact_folders(history, name)) - keep:
        discard_artifact(history, folder)

    for run in runs[: -retention.reports]:
        if run.id not in released:
            workspace.report(run.id).unlink(missing_ok=True)
            workspace.log(run.id).unlink(missing_ok=True)
    _prune_spans(history)
    remove_stale_copies(workspace)


def _prune_traffic(workspace: Workspace, name: str) -> list[int]:
    """Gives the run of a canary that is running."""
    with suppress(OSError):  # a server's own, which it prunes itself
        for logs in logs_of(workspace, name):
            logs.prune()
    trials = Trials(workspace, name)
    with releasing(workspace.serving / name):
        trials.tidy()
        return [trial.run] if (trial := trials.running()) else []


def discard_artifact(history: History, folder: Location) -> None:
    if isinstance(folder, Path):
        discard(folder)
    else:
        # A bucket renames nothing in one step.
        history.mark_discarded(folder)
        remove_folder(folder)


def discard(folder: Path) -> None:
    """Renamed first, so that a crash leaves nothing half-deleted under a name in use."""
    doomed = folder if folder.suffix == DISCARDED else folder.with_name(folder.name + DISCARDED)
    if doomed != folder:
        shutil.rmtree(doomed, ignore_errors=True)
        folder.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)


def artifact_folders(history: History, name: str) -> list[Location]:
    """TFX's folders for outputs and scratch files, also those of a killed component."""
    context = history.store.get_context_by_type_and_name("pipeline", name)
    executions = history.store.get_executions_by_context(context.id) if context else []
    ids = {str(execution.id) for execution in executions}
    components = children(pipeline_root(history.workspace, name))
    keys = [key for component in components for key in children(component)]
    scratch = [key for key in keys if key.name.removesuffix(DISCARDED) == ".system"]
    outputs = [folder for key in keys if key not in scratch for folder in children(key)]
    return [*(path for path in outputs if path.name.removesuffix(DISCARDED) in ids), *scratch]


def staged_folders(history: History) -> list[Path]:
    return [at for at in history.workspace.spans.glob("*/") if _STAGED_NAME.fullmatch(at.name)]


def prune_versions(base: Path, count: int) -> set[int]:
    """Gives the runs of the versions that stay."""
    with releasing(base):
        ours = {v: found for v in versions_in(base) if (found := Release.read(base / str(v)))}
        keep = set(list(ours)[-count:])
        keep |= {ours[max(ours)].previous or 0} if ours else set()
        for version in set(ours) - keep:
            discard(base / str(version))
        for leftover in base.glob(f"[0-9]*{DISCARDED}"):
            discard(leftover)
        remove_drafts(base)
    return {release.run for version, release in ours.items() if version in keep}


def _prune_spans(history: History) -> None:
    newest: dict[str, Run] = {run.name: run for run in history.runs()}
    keep = {folder for run in newest.values() for folder in _staged_names(run)}
    for folder in staged_folders(history):
        if folder.name not in keep and folder.exists():
            discard(folder)


def _staged_names(run: Run) -> Iterable[str | None]:
    return (span.staged for span in [*run.spans, run.eval_span, run.unlabelled] if span)
