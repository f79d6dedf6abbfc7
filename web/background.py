"""Slow work in a process of its own, which leaves the page quick and gives its memory back."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Generic, TypeVar

from reviewflow.errors import ReviewflowError
from reviewflow.lifeline import end_with_parent

T = TypeVar("T")

_log = logging.getLogger("reviewflow.ui")


class Job(Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        """Starts at once. `work` and its result must pickle."""
        self.began = datetime.now(UTC)
        self._outcome: tuple[T | None, str | None] = None, None
        # Its own session, so that Ctrl-C reaches only the parent, which then ends it.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._thread = threading.Thread(target=self._await, args=(pickle.dumps(work),), daemon=True)
        self._thread.start()

    @property
    def seconds(self) -> int:
        return int((datetime.now(UTC) - self.began).total_seconds())

    def result(self) -> T | None:
        """None while it works. Raises ReviewflowError if it failed."""
        result, failure = self._outcome
        if failure:
            raise ReviewflowError(failure)
        return result

    def cancel(self) -> None:
        self._child.kill()
        self._thread.join()

    def _await(self, work: bytes) -> None:
        child = self._child
        assert child.stdin and child.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError), child:
            child.stdin.write(work)
            child.stdin.flush()
            result, failure, trace = pickle.load(child.stdout)
            if trace:
                _log.error(trace)
            self._outcome = result, failure
            return
        self._outcome = None, "The work was killed, perhaps for lack of memory."


def _work_for_parent() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    outcome: tuple[object, str | None, str | None]
    try:
        work = pickle.load(sys.stdin.buffer)
        end_with_parent()
        outcome = work(), None, None
    except ReviewflowError as error:
        outcome = None, str(error), None
    except Exception as error:
        outcome = None, f"An unexpected failure: {error!r}.", traceback.format_exc()
    with answers:
        pickle.dump(outcome, answers)


if __name__ == "__main__":
    _work_for_parent()
