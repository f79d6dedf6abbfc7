"""Writes the pages after a change to the workspace. The change stands, whatever happens here."""

import logging
import time
from contextlib import suppress

from reviewflow import progress
from reviewflow.quiet import chatter_to
from reviewflow.reports.index_page import write_index_page
from reviewflow.reports.run_page import write_run_page
from reviewflow.store.history import History
from reviewflow.store.records import Run

_log = logging.getLogger(__name__)
_STEP = "Report"


def report_run(history: History, run: Run) -> None:
    """Write a concluded run's page and the index. A failure becomes one of the run's notes."""
    started = time.perf_counter()
    progress.report(_STEP)
    try:
        with chatter_to(history.workspace.log(run.id)):
            try:
                write_run_page(history, run)
            except Exception:
                _log.exception("The report failed")
                raise
    except Exception as error:
        run.notes.append(
            f"The report could not be written ({type(error).__name__}: {error}). "
            f"The verdict stands. To try again: reviewflow report {run.id}"
        )
    refresh_index(history)
    run.seconds[_STEP] = round(time.perf_counter() - started, 3)
    # The verdict is already on record; on a full disk only the time and the note are lost.
    with suppress(Exception):
        history.save_run(run)
    progress.report(_STEP, finished=True)


def refresh_index(history: History) -> None:
    try:
        write_index_page(history)
    except Exception as error:
        _log.warning("The index of reports could not be written: %s", error)
