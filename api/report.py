"""Finds the page that the user asks for, and writes it if it is not there."""

from pathlib import Path

from pydantic import BaseModel

from reviewflow.errors import InputError, ReviewflowError
from reviewflow.quiet import chatter_to
from reviewflow.reports.index_page import index_path
from reviewflow.reports.run_page import write_run_page
from reviewflow.reports.writing import refresh_index
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


class Report(BaseModel):
    path: Path
    run: int | None
    """None for the index."""


def report(
    run: int | None = None,
    *,
    index: bool = False,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
) -> Report:
    """The page of `run`, by default the latest that has ended, or else the index of all runs.

    A page that was removed is written again from what the workspace still holds. Works during
    a run. Raises InputError if there is no such run, or it has not ended.
    """
    if index and run is not None:
        raise InputError("Ask for either a run or the index, not both.")
    history = History(Workspace.open(workspace))
    if index:
        refresh_index(history)
        path = index_path(history.workspace)
        if not path.is_file():
            raise ReviewflowError(f"Cannot write {path}. Check the folder's permissions and space.")
        return Report(path=path, run=None)

    record = _latest(history, model) if run is None else history.run(run)
    if record.outcome == "running":
        raise InputError(f"Run {record.id} has not ended, so it has no report yet.")
    path = history.workspace.report(record.id)
    if not path.is_file():
        try:
            with chatter_to(None):
                write_run_page(history, record)
        except OSError as error:
            raise ReviewflowError(f"Cannot write the report of run {record.id}: {error}.") from None
        refresh_index(history)
    return Report(path=path, run=record.id)


def _latest(history: History, model: str | None) -> Run:
    ended = [run for run in history.runs(model) if run.outcome != "running"]
    if not ended:
        which = f" of a model named {model!r}" if model else ""
        raise InputError(
            f"No run{which} has ended in {history.workspace.root}. `reviewflow run DATA` makes one."
        )
    return ended[-1]
