"""Erases the copies of users' raw text that a workspace holds."""

import shutil

import pandas as pd
from pydantic import BaseModel

from reviewflow.errors import ReviewflowError
from reviewflow.features import SLICE_PREFIX, TEXT
from reviewflow.gate.verdict import SCORES_FILE
from reviewflow.reports.writing import refresh_index
from reviewflow.storage import readable, remove_folder, require_erased, size_of, write_file
from reviewflow.store.artifacts import (
    ENCODINGS_FOLDER,
    artifacts_root,
    pipeline_root,
    remove_stale_copies,
    stale_copies,
)
from reviewflow.store.history import History
from reviewflow.store.locking import exclusive
from reviewflow.store.retention import (
    DISCARDED,
    artifact_folders,
    discard,
    discard_artifact,
    staged_folders,
)
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

# Models, and what holds no text. A model's vocabulary is words, not texts.
_KEPT = ("Trainer", "InfraValidator", "Pusher", "SchemaGen", "DriftValidator")


class Purged(BaseModel):
    freed_bytes: int


def purge(*, workspace: StrPath = DEFAULT_WORKSPACE) -> Purged:
    """Remove staged rows, examples, encodings, downloads, reports, logs and gate rows' texts.

    Models and history stay. The next run reads the data again.
    """
    opened = Workspace.open(workspace)
    with exclusive(opened) as history:
        before = _size(opened)
        runs = history.runs()
        names = {run.name for run in runs}
        for name in names:
            for folder in artifact_folders(history, name):
                if (scores := folder / SCORES_FILE).is_file():
                    rows = pd.read_parquet(readable(scores))
                    slices = rows.filter(regex=f"^{SLICE_PREFIX}").columns
                    # Only once: a bucket keeps each version that is overwritten.
                    if len(slices) or (TEXT in rows and rows[TEXT].notna().any()):
                        rows = rows.drop(columns=slices).assign(**{TEXT: None})
                        write_file(scores, rows.to_parquet(index=False))
                elif folder.exists() and folder.parent.parent.name not in _KEPT:
                    discard_artifact(history, folder)
            remove_folder(pipeline_root(opened, name) / ENCODINGS_FOLDER)
        for folder in staged_folders(history):
            discard(folder)
        remove_stale_copies(opened)
        for run in runs:
            opened.report(run.id).unlink(missing_ok=True)
            opened.log(run.id).unlink(missing_ok=True)
        refresh_index(history)
        shutil.rmtree(opened.downloads, ignore_errors=True)
        _require_erased(history, names)
        return Purged(freed_bytes=max(before - _size(opened), 0))


def _require_erased(history: History, names: set[str]) -> None:
    """On a shared disk, workers may have written files that this user can't delete."""
    workspace = history.workspace
    folders = [folder for name in names for folder in artifact_folders(history, name)]
    caches = [pipeline_root(workspace, name) / ENCODINGS_FOLDER for name in names]
    left = [
        *(cache for cache in caches if cache.exists()),
        *(folder for folder in folders if folder.name.endswith(DISCARDED)),
        *staged_folders(history),
        *stale_copies(workspace),
    ]
    if left:
        raise ReviewflowError(
            f"Could not erase {left[0]}. Check who may delete it, and purge again."
        )
    require_erased(artifacts_root(workspace), _may_hold_text)


def _may_hold_text(parts: list[str]) -> bool:
    """All but pipeline/NAME/ of the kept components, copies of models, and the root's own note."""
    if parts[0] == "pipeline":
        return not (len(parts) > 3 and parts[2] in _KEPT)
    return len(parts) > 1 and not parts[1].startswith("serving.")


def _size(workspace: Workspace) -> int:
    return sum(map(size_of, {workspace.root, artifacts_root(workspace)}))
