"""Erases the copies of users' raw text that a workspace holds."""

from pathlib import Path

from pydantic import BaseModel

from reviewflow.errors import InputError
from reviewflow.reports.writing import refresh_index
from reviewflow.serving.traffic.trials import Trials
from reviewflow.storage import size_of
from reviewflow.store.artifacts import artifacts_root
from reviewflow.store.corrections import AddedRow, added_rows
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


def purge(
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    save_added: StrPath | None = None,
    discard_added: bool = False,
) -> Purged:
    """Remove staged rows, examples, encodings, downloads, reports and unpushed models, and the
    logs of runs and of requests.

    Versions and history stay. The next run reads the data again. `save_added` names a file for
    the rows that `correct` added. If some came in no file, give that or `discard_added`.
    """
    opened = Workspace.open(workspace)
    with exclusive(opened, tidying=False) as history:
        _spare_added_rows(opened, save_added, discard=discard_added)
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
        erased = erase_texts(history)
        tidy(history)
        refresh_index(history)
        return Purged(
            freed_bytes=max(before - _size(opened), 0),
            held_runs=held,
            canaries=canaries,
            added_rows=erased,
        )


def _spare_added_rows(workspace: Workspace, output: StrPath | None, *, discard: bool) -> None:
    rows = added_rows(workspace)
    if output and Path(output).resolve().is_relative_to(workspace.root.resolve()):
        raise InputError("Save the added rows outside the workspace, which is to hold no texts.")
    if output and rows:
        _write(rows, Path(output))
    elif (unsaved := sum(not row.has_sheet for row in rows)) and not discard:
        raise InputError(
            f"Nothing was erased. Labelled rows that came in no file would be lost: {unsaved:,}, "
            "from the local page or from Python. Add --save-added FILE to keep them in a file "
            "that `correct` takes back, or --discard-added."
        )


def _write(rows: list[AddedRow], output: Path) -> None:
    import pyarrow as pa

    from reviewflow.corpus.table import as_text
    from reviewflow.corpus.writer import table_writer

    if output.exists():
        raise InputError(f"{output} exists. Name a new file for the added rows.")
    cells = [
        {"text": row.text, "corrected_label": as_text(row.label), "model": row.model}
        for row in rows
    ]
    with table_writer(output) as write:
        write(pa.RecordBatch.from_pylist(cells))


def _size(workspace: Workspace) -> int:
    return sum(map(size_of, {workspace.root, artifacts_root(workspace)}))
