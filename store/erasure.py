"""Erases users' texts, and the vocabularies made of them, from all but the version folders."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

from reviewflow.errors import ReviewflowError
from reviewflow.features import SLICE_PREFIX, TEXT
from reviewflow.gate.verdict import SCORES_FILE
from reviewflow.serving.traffic.log_files import logs_of
from reviewflow.serving.traffic.trials import Trial, Trials
from reviewflow.storage import Location, readable, remove_folder, require_erased, write_file
from reviewflow.store.artifacts import (
    ENCODINGS_FOLDER,
    artifacts_root,
    copies,
    pipeline_root,
    remove_copy,
)
from reviewflow.store.corrections import erase_corrections
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.releases import releasing
from reviewflow.store.retention import (
    DISCARDED,
    artifact_folders,
    discard,
    discard_artifact,
    staged_folders,
)
from reviewflow.workspace import Workspace

# Their artifacts hold neither a text nor a word.
_WORDLESS = ("InfraValidator", "Pusher", "SchemaGen", "DriftValidator")
_ERASED = "The reason was erased by `purge`, since it may have quoted a text."


def erase_texts(history: History) -> int:
    """Gives the number of rows that `correct` had added, which go too.

    All that can be deleted goes before anything is written, as the disk may be full.
    """
    workspace, runs = history.workspace, history.runs()
    shutil.rmtree(workspace.downloads, ignore_errors=True)
    unerased = _erase_request_logs(workspace)
    for trials, trial in _canaries(workspace):
        with releasing(workspace.serving / trials.name):
            shutil.rmtree(trials.export(trial), ignore_errors=True)
            trials.tidy()
    added_rows = erase_corrections(workspace)
    for staged in staged_folders(history):
        discard(staged)
    for run in runs:
        workspace.report(run.id).unlink(missing_ok=True)
        workspace.log(run.id).unlink(missing_ok=True)
    for copy in copies(workspace):
        remove_copy(copy)
    for cache in _encodings(history):
        remove_folder(cache)
    scores = []
    for folder in _artifact_folders(history):
        if (folder / SCORES_FILE).is_file():
            scores.append(folder / SCORES_FILE)
        elif folder.exists() and folder.parent.parent.name not in _WORDLESS:
            discard_artifact(history, folder)

    for file in scores:
        _blank_texts(file)
    for run in runs:
        if (scrubbed := _scrubbed(run)) != run:
            history.save_run(scrubbed)
    if not workspace.metadata_url:
        # What a record held before stays in the file's free pages.
        with closing(sqlite3.connect(workspace.metadata)) as database:
            database.execute("VACUUM")
    _require_gone(history, unerased)
    return added_rows


def _erase_request_logs(workspace: Workspace) -> list[Path]:
    """Gives the folders that this user could not empty."""
    try:
        places, left = logs_of(workspace), []
    except PermissionError:
        return [workspace.request_logs]
    for logs in places:
        try:
            logs.erase()
        except OSError:
            left.append(logs.stem.parent)
    return left


def _canaries(workspace: Workspace) -> list[tuple[Trials, Trial]]:
    every = (Trials(workspace, home.name) for home in workspace.canaries.glob("*/"))
    return [(trials, trial) for trials in every if (trial := trials.newest())]


def _artifact_folders(history: History) -> list[Location]:
    names = {run.name for run in history.runs()}
    return [folder for name in names for folder in artifact_folders(history, name)]


def _encodings(history: History) -> list[Location]:
    names = {run.name for run in history.runs()}
    return [pipeline_root(history.workspace, name) / ENCODINGS_FOLDER for name in names]


def _blank_texts(scores: Location) -> None:
    rows = pd.read_parquet(readable(scores))
    slices = rows.filter(regex=f"^{SLICE_PREFIX}").columns
    # Only once: a bucket keeps each version that is overwritten.
    if len(slices) or rows[TEXT].notna().any():
        write_file(scores, rows.drop(columns=slices).assign(**{TEXT: None}).to_parquet(index=False))


def _scrubbed(run: Run) -> Run:
    """Before format 3, errors and notes on reading quoted the rows that they were about."""
    if run.format >= 3:
        return run
    run = run.model_copy(deep=True)
    for span in filter(None, [*run.spans, run.eval_span, run.unlabelled]):
        if span.summary:
            run.notes = [note for note in run.notes if note not in span.summary.notes]
            span.summary.notes = []
        elif span.reason:
            span.reason = _ERASED
    if run.outcome == "failed":
        run.reasons = [_ERASED]
    return run


def _require_gone(history: History, unerased: list[Path]) -> None:
    """On a shared disk, workers may have written files that this user can't delete."""
    left = [
        *(folder for folder in _artifact_folders(history) if folder.name.endswith(DISCARDED)),
        *staged_folders(history),
        *(cache for cache in _encodings(history) if cache.exists()),
        *copies(history.workspace),
        *unerased,
        *filter(
            Path.exists, (trials.export(trial) for trials, trial in _canaries(history.workspace))
        ),
    ]
    if left:
        raise ReviewflowError(
            f"Could not erase {left[0]}. Check who may delete it, and purge again."
        )
    require_erased(artifacts_root(history.workspace), _may_hold_words)


def _may_hold_words(parts: list[str]) -> bool:
    """All but pipeline/NAME/ of the wordless components, and the root's own note."""
    if parts[0] == "pipeline":
        return not (len(parts) > 3 and parts[2] in _WORDLESS)
    return len(parts) > 1
