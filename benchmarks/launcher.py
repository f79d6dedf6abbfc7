"""Starts `reviewflow` commands that can be held at any stage, and then stopped from outside.

Each is forked from a process that has imported TFX once, unless a cold start is asked for.
"""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

import psutil

from reviewflow import progress

# Stages beside the pipeline's own: parts of the push, and the recording and tidying after it.
COPY, RENAME, FINISH = "Push: copy", "Push: rename", "Finish"
_PATIENCE_SECONDS = 600


def _command(arguments: list[str], pipe: Connection, log: Path) -> None:
    from reviewflow.cli.app import main

    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, suffix in ((1, ".out"), (2, ".err")):
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        os.dup2(os.open(log.with_suffix(suffix), flags), descriptor)
    entered: set[str] = set()

    def enter(stage: str) -> None:
        if stage not in entered:
            entered.add(stage)
            pipe.send(stage)
            pipe.recv()

    def follow(event: progress.Progress) -> None:
        enter(FINISH if event.finished and event.stage == "Pusher" else event.stage)

    def audit(event: str, values: tuple[Any, ...]) -> None:
        if event == "shutil.copytree" and _is_a_version_draft(values[1]):
            enter(COPY)
        elif event == "os.rename" and _is_a_version_draft(values[0]):
            enter(RENAME)

    sys.addaudithook(audit)
    enter("Read")
    with progress.listening(follow):
        main(arguments)


class Launched:
    """A running command. It waits at the start of each stage until it is let go on."""

    def __init__(self, arguments: Sequence[object], log: Path, *, cold: bool = False) -> None:
        context = multiprocessing.get_context("spawn" if cold else "forkserver")
        context.set_forkserver_preload(["benchmarks.preloaded"])
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(  # type: ignore[attr-defined]
            target=_command, args=([*map(str, arguments)], theirs, log)
        )
        self._process.start()
        theirs.close()
        self._log, self._waiting = log, False
        self.entered: dict[str, float] = {}
        """When each stage began."""

    def run_until(self, stage: str | None = None, seconds: float = _PATIENCE_SECONDS) -> bool:
        """Let it run until it reaches `stage` or the time is up. False if it ends first."""
        deadline = time.monotonic() + seconds
        while stage not in self.entered:
            try:
                if self._waiting:
                    self._pipe.send(None)
                    self._waiting = False
                remaining = deadline - time.monotonic()
                # `poll` rounds up to milliseconds, and a rename takes less.
                if remaining < 0.002:
                    time.sleep(max(remaining, 0))
                    return True
                if not self._pipe.poll(remaining):
                    return True
                self.entered[self._pipe.recv()] = time.monotonic()
                self._waiting = True
            except (EOFError, ConnectionError):
                return False
        return True

    def finish(self) -> int:
        """Its exit status; for a signal, the negative of its number."""
        self.run_until()
        self._process.join(_PATIENCE_SECONDS)
        return self._process.exitcode

    def stop(self, number: int) -> int:
        """Signal the process alone: its children must end by themselves."""
        os.kill(self._process.pid, number)
        return self.finish()

    def survivors(self, seconds: float = 20) -> list[psutil.Process]:
        """The processes of its group that are still alive after a wait."""
        deadline = time.monotonic() + seconds
        while (alive := self._group()) and time.monotonic() < deadline:
            time.sleep(0.1)
        return alive

    def _group(self) -> list[psutil.Process]:
        members = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                ours = os.getpgid(process.pid) == self._process.pid
                members += [process] * (ours and process.status() != psutil.STATUS_ZOMBIE)
        return members

    @property
    def output(self) -> str:
        return self._log.with_suffix(".out").read_text(encoding="utf-8")

    @property
    def messages(self) -> str:
        return self._log.with_suffix(".err").read_text(encoding="utf-8")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        for process in self._group():
            with suppress(psutil.Error):
                process.kill()
        self._process.join()
        self._pipe.close()


def _is_a_version_draft(path: Any) -> bool:
    return Path(str(path)).match("serving/*/.*.draft")
