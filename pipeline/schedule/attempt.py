"""One `reviewflow run` or `reviewflow monitor`, in a fresh process that leaves nothing behind."""

import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from reviewflow import progress
from reviewflow.errors import InputError, WorkspaceBusyError, without_texts
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.pipeline.schedule.policy import WEBHOOK_VARIABLE
from reviewflow.pipeline.schedule.watching import Watched
from reviewflow.store.records import RunOutcome

JobOutcome = (
    RunOutcome | Literal["steady", "drifted", "invalid", "busy", "timeout", "failed", "stopped"]
)
_BY_STATUS: dict[int, JobOutcome] = {
    InputError.exit_status: "invalid",
    WorkspaceBusyError.exit_status: "busy",
}
_GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.05
_KEPT_LINES = 50


@dataclass(frozen=True)
class Attempt:
    outcome: JobOutcome
    exit_status: int
    result: RunResult | None = None
    error: str | None = None
    monitor: Watched | None = None

    @property
    def may_do_better(self) -> bool:
        """The same data and settings would only be refused, or found bad, again."""
        return self.outcome in ("failed", "timeout", "busy")


def pause(seconds: float, stop: threading.Event) -> bool:
    """Wait, and tell whether to stop. Ctrl-C is a request to stop."""
    try:
        return stop.wait(seconds)
    except KeyboardInterrupt:
        stop.set()
        return True


def attempt(command: Sequence[str], timeout_seconds: float, stop: threading.Event) -> Attempt:
    """Run a command that prints its result as JSON. Its process group ends with it."""
    output: deque[str] = deque(maxlen=_KEPT_LINES)
    messages: deque[str] = deque(maxlen=_KEPT_LINES)

    def relay(line: str) -> None:
        messages.append(line)
        progress.report("Job", line)

    deadline = time.monotonic() + timeout_seconds
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={key: value for key, value in os.environ.items() if key != WEBHOOK_VARIABLE},
            start_new_session=True,
        )
    except OSError as error:
        return Attempt("failed", 1, error=f"The run could not start: {error}")
    try:
        readers = [_read(process.stdout, output.append), _read(process.stderr, relay)]
        while process.poll() is None and time.monotonic() < deadline:
            if pause(_POLL_SECONDS, stop):
                break
        cut_short = process.poll() is None
    finally:
        _end(process)
    for reader in readers:
        reader.join(_GRACE_SECONDS)

    for line in reversed(output):
        with suppress(ValidationError):
            result = RunResult.model_validate_json(line)
            return Attempt(result.outcome, result.exit_status, result)
        with suppress(ValidationError):
            watched = Watched.model_validate_json(line)
            return Attempt("drifted" if watched.drifted else "steady", 0, monitor=watched)
    if stop.is_set():
        return Attempt("stopped", 1, error="The scheduler was stopped. The next run will resume.")
    if cut_short:
        return Attempt("timeout", 1, error=f"The run was ended after {timeout_seconds:g} seconds.")
    status = process.returncode
    error_text = _explain(status, list(messages))
    if status in _BY_STATUS:
        return Attempt(_BY_STATUS[status], status, error=error_text)
    return Attempt("failed", 1, error=error_text)


def _read(stream: Iterable[str] | None, take: Callable[[str], None]) -> threading.Thread:
    def read() -> None:
        for line in stream or ():
            # A log on a full disk must not leave the job stuck on a full pipe.
            with suppress(OSError):
                take(line.rstrip("\n"))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    return reader


def _end(process: "subprocess.Popen[str]") -> None:
    """Interrupt the job, so that it can record that. Then kill whatever is left of it."""
    try:
        if process.poll() is None:
            _signal_group(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
    finally:
        _signal_group(process.pid, signal.SIGKILL)
        process.wait()


def _signal_group(leader: int, number: int) -> None:
    # macOS gives PermissionError for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _explain(status: int, messages: list[str]) -> str:
    if status < 0:
        hint = " The machine may have run out of memory." * (status == -signal.SIGKILL)
        return f"The run was ended by signal {-status}.{hint}"
    # This goes to the webhook, and any other line may quote the data.
    _, found, message = without_texts("\n".join(["", *messages])).rpartition("\nError: ")
    return message if found else f"The run ended with status {status}. See the scheduler's log."
