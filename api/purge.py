"""Erases the copies of users' raw text that a workspace holds."""

from pydantic import BaseModel

from reviewflow.reports.writing import refresh_index
from reviewflow.serving.traffic.trials import Trials
from reviewflow.storage import size_of
from reviewflow.store.artifacts import artifacts_root
from reviewflow.store.erasure import erase_texts
from reviewflow.store.locking import exclusive, tidy
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


class Purged(BaseModel):
    freed_bytes: int
    held_runs: list[int]
    """Those whose model was waiting for `promote`, and went with its vocabulary."""
    canaries: list[int]
    """The runs whose canary was stopped, for the same reason."""
    added_rows: int
    """Those that `correct` had added. Corrected labels stay, under hashes of their texts."""


def purge(*, workspace: StrPath = DEFAULT_WORKSPACE) -> Purged:
    """Remove staged rows, examples, encodings, downloads, reports and unpushed models, and the
    logs of runs and of requests.

    Versions and history stay. The next run reads the data again.
    """
    opened = Workspace.open(workspace)
    with exclusive(opened, tidying=False) as history:
        before = _size(opened)
        held = [
            run.id
            for run in history.runs()
            if run.outcome == "held"
            and history.outputs(run).model
            and all(release.run != run.id for release in history.releases(run.name))
        ]
        running = (Trials(opened, name).running() for name in opened.model_names())
        canaries = [trial.run for trial in running if trial]
        added_rows = erase_texts(history)
        tidy(history)
        refresh_index(history)
        return Purged(
            freed_bytes=max(before - _size(opened), 0),
            held_runs=held,
            canaries=canaries,
            added_rows=added_rows,
        )


def _size(workspace: Workspace) -> int:
    return sum(map(size_of, {workspace.root, artifacts_root(workspace)}))
