"""A server in a fresh process, for as long as a `with` block lasts."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reviewflow.errors import ReviewflowError

_START_SECONDS = 600
_STOP_SECONDS = 10


@contextmanager
def running_server(base_path: Path, name: str, *, log: Path | None = None) -> Iterator[str]:
    with server_process(base_path, name, log=log) as (address, _):
        yield address


@contextmanager
def server_process(
    base_path: Path, name: str, *, log: Path | None = None
) -> Iterator[tuple[str, int]]:
    """Serve a folder of versions on a free loopback port. Yields "host:port" and the process's id.

    Raises ReviewflowError with the cause if no version loads. The server's own messages are
    appended to `log`. It ends with this process, however this process ends.
    """
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
    # -P: the working folder may hold anything, such as a user's own numpy.py.
    command = [sys.executable, "-P", "-m", "reviewflow.serving.child", os.fspath(base_path), name]
    with (
        (log or Path(os.devnull)).open("ab") as messages,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=messages
        ) as child,
    ):
        try:
            yield _address(child, log), child.pid
        finally:
            child.terminate()
            try:
                child.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


def _address(child: "subprocess.Popen[bytes]", log: Path | None) -> str:
    assert child.stdout is not None
    see_log = f" See {log}." if log else ""
    waiting = select.poll()
    waiting.register(child.stdout, select.POLLIN)
    if not waiting.poll(_START_SECONDS * 1000):
        raise ReviewflowError(f"The model did not load in {_START_SECONDS} seconds.{see_log}")
    if not (line := child.stdout.readline()):
        raise ReviewflowError(f"The server ended with status {child.wait()} at start-up.{see_log}")
    report = json.loads(line)
    if "error" in report:
        raise ReviewflowError(report["error"])
    return str(report["address"])
