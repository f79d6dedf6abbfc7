"""One process at a time changes a workspace, and first tidies what a crash left."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from reviewflow.errors import InputError, ReviewflowError, WorkspaceBusyError
from reviewflow.store.artifacts import require_ours
from reviewflow.store.history import History
from reviewflow.store.privacy import keep_private, make_private_folders
from reviewflow.store.records import Run
from reviewflow.store.releases import Release
from reviewflow.workspace import FORMAT_VERSION, Workspace

# Long enough to outlast the moment for which `is_busy` holds the lock.
_PATIENCE_SECONDS = 0.3
_FULL_DISK_BYTES = 16 << 20


@contextmanager
def exclusive(
    workspace: Workspace, *, uses_artifacts: bool = True, tidying: bool = True
) -> Iterator[History]:
    """The history, under a lock that dies with its process. Raises WorkspaceBusyError.

    Without `tidying`, nothing is written before the block.
    """
    require_writable(workspace)
    lock = FileLock(workspace.lock)
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        raise WorkspaceBusyError(
            f"Another reviewflow process is using {workspace.root}. Try again when it has ended; "
            "`reviewflow status` and `reviewflow rollback` work meanwhile."
        ) from None
    try:
        history = History(workspace)
        if uses_artifacts and workspace.artifacts_url:
            require_ours(workspace, {run.pipeline_run_id for run in history.runs()})
        if tidying:
            tidy(history)
        yield history
    except Exception as error:
        if isinstance(error, ReviewflowError) or not disk_is_full(error, workspace.root):
            raise
        raise ReviewflowError(
            f"The disk that holds {workspace.root} is full. Free some space and run again."
        ) from error
    finally:
        keep_private(workspace)
        lock.release()


def require_writable(workspace: Workspace) -> None:
    if not os.access(workspace.root, os.W_OK):
        raise InputError(f"The workspace at {workspace.root} is read-only for this user.")


def tidy(history: History) -> None:
    workspace = history.workspace
    if workspace.format < FORMAT_VERSION:
        from reviewflow.store.migration import migrate

        migrate(workspace)
    make_private_folders(workspace)
    for name in workspace.model_names():
        history.save_releases(name)
    for run in history.runs():
        if run.outcome == "running" and not run.stepwise:
            history.save_run(abandoned(run, history.releases(run.name)))


def disk_is_full(error: Exception, folder: Path) -> bool:
    """SQLite and TensorFlow each have their own words for it."""
    return "No space left" in str(error) or shutil.disk_usage(folder).free < _FULL_DISK_BYTES


def is_busy(workspace: Workspace) -> bool:
    """Asks without writing, which FileLock can't."""
    try:
        with workspace.lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def abandoned(run: Run, releases: list[Release]) -> Run:
    """How a run stands whose process ended without saying."""
    for release in releases:
        if release.run == run.id and release.action == "push":
            return run.model_copy(update={"outcome": "pushed", "version": release.version})
    reason = "The run was stopped. The next one goes on from the last finished component."
    return run.model_copy(update={"outcome": "interrupted", "reasons": [reason]})
