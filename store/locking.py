"""One process at a time changes a workspace, and first tidies what a crash left."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from reviewflow.errors import ReviewflowError, WorkspaceBusyError
from reviewflow.store.artifacts import require_ours
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.releases import Release
from reviewflow.workspace import Workspace

# Long enough to outlast the moment for which `is_busy` holds the lock.
_PATIENCE_SECONDS = 0.3
_FULL_DISK_BYTES = 16 << 20


@contextmanager
def exclusive(workspace: Workspace, *, uses_artifacts: bool = True) -> Iterator[History]:
    """The history, under a lock that dies with its process. Raises WorkspaceBusyError."""
    lock = FileLock(workspace.lock)
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        raise WorkspaceBusyError(
            f"Another reviewflow process is using {workspace.root}. Try again when it has ended; "
            "`reviewflow status` works meanwhile."
        ) from None
    try:
        history = History(workspace)
        if uses_artifacts and workspace.artifacts_url:
            require_ours(workspace, {run.pipeline_run_id for run in history.runs()})
        for name in workspace.model_names():
            history.save_releases(name)
        for run in history.runs():
            if run.outcome == "running" and not run.stepwise:
                history.save_run(abandoned(run, history.releases(run.name)))
        yield history
    except Exception as error:
        if isinstance(error, ReviewflowError) or not disk_is_full(error, workspace.root):
            raise
        raise ReviewflowError(
            f"The disk that holds {workspace.root} is full. Free some space and run again."
        ) from error
    finally:
        lock.release()


def disk_is_full(error: Exception, folder: Path) -> bool:
    """SQLite and TensorFlow each have their own words for it."""
    return "No space left" in str(error) or shutil.disk_usage(folder).free < _FULL_DISK_BYTES


def is_busy(workspace: Workspace) -> bool:
    try:
        with FileLock(workspace.lock, timeout=0):
            return False
    except Timeout:
        return True


def abandoned(run: Run, releases: list[Release]) -> Run:
    """How a run stands whose process ended without saying."""
    for release in releases:
        if release.run == run.id and release.action == "push":
            return run.model_copy(update={"outcome": "pushed", "version": release.version})
    reason = "The run was stopped. The next one goes on from the last finished component."
    return run.model_copy(update={"outcome": "interrupted", "reasons": [reason]})
