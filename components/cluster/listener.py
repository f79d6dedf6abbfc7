"""The worker's side: waits for a call, and has a fresh process carry out its order.

TensorFlow can join a cluster only at the start of a process, and never leave it.
"""

import logging
import select
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from reviewflow.components.cluster.messages import (
    HEARTBEAT_SECONDS,
    LONGEST_LINE,
    Call,
    Word,
    line_of,
)
from reviewflow.errors import InputError
from reviewflow.settings.distribute import host_and_port
from reviewflow.storage import Location, locate

_log = logging.getLogger(__name__)
# Other calls wait meanwhile.
_CALL_SECONDS = 3
_SEND_SECONDS = 60


def take_calls(
    address: str, artifacts: Callable[[], Location], on_ready: Callable[[], None]
) -> NoReturn:
    """One at a time, for ever. Only orders that lie under `artifacts()` are taken."""
    while True:
        with _listen(address) as listener:
            on_ready()
            # It stays open through stray calls, so that a Trainer's waits its turn.
            while listener.fileno() >= 0:
                connection, peer = listener.accept()
                with connection:
                    try:
                        _answer(connection, artifacts(), free_port=listener.close)
                    except (OSError, ValidationError) as error:
                        _log.warning("Dropped a call from %s: %s", peer[0], type(error).__name__)


def _listen(address: str) -> socket.socket:
    try:
        family, *_, place = socket.getaddrinfo(*host_and_port(address), type=socket.SOCK_STREAM)[0]
        return socket.create_server(place, family=family)
    except ValueError as error:
        raise InputError(str(error)) from None
    except OSError as error:
        raise InputError(f"Cannot listen at {address}: {error.strerror}.") from None


def _answer(connection: socket.socket, artifacts: Location, free_port: Callable[[], None]) -> None:
    connection.settimeout(_CALL_SECONDS)
    with connection.makefile("rb") as lines:
        call = Call.model_validate_json(lines.readline(LONGEST_LINE))
        connection.settimeout(_SEND_SECONDS)
        if not _lies_under(call.order, artifacts):
            detail = (
                f"it works for {artifacts}, and this run's artifacts are elsewhere. Give it the "
                "run's artifacts.url as --artifacts, or else the run's --workspace."
            )
            return connection.sendall(line_of(Word(state="failed", detail=detail)))
        free_port()
        connection.sendall(line_of(Word(state="ready")))
        if lines.readline(1):
            _log.info("Training as worker %d of %d.", call.index + 1, len(call.workers))
            _relay(call, connection)
    return None


def _lies_under(uri: str, root: Location) -> bool:
    file = locate(uri)
    if isinstance(file, Path) and isinstance(root, Path):
        return file.resolve().is_relative_to(root.resolve())
    return uri.startswith(f"{root}/") and ".." not in uri.split("/")


def _relay(call: Call, connection: socket.socket) -> None:
    """Pass on what the process says, until it ends or the Trainer hangs up."""
    # -P: the working folder may hold anything, such as a user's own numpy.py.
    module = "reviewflow.components.cluster.member"
    command = [sys.executable, "-P", "-m", module, call.model_dump_json()]
    # In a session of its own, so that Ctrl-C reaches this process alone.
    with subprocess.Popen(
        command, 0, start_new_session=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as member:
        assert member.stdout is not None
        try:
            while True:
                both = [connection.fileno(), member.stdout.fileno()]
                spoke, *_ = select.select(both, [], [], HEARTBEAT_SECONDS)
                if connection.fileno() in spoke:
                    return None
                line = member.stdout.readline() if spoke else line_of(Word(state="working"))
                if not line:
                    detail = f"its process ended with status {member.wait()}. See its output."
                    return connection.sendall(line_of(Word(state="failed", detail=detail)))
                connection.sendall(line)
        finally:
            member.kill()
