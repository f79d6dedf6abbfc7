"""The Trainer's side: hands an order to the workers, and follows them until they are done."""

import queue
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pydantic import ValidationError

from reviewflow.components.cluster.messages import (
    HEARTBEAT_SECONDS,
    LONGEST_LINE,
    Call,
    Word,
    line_of,
)
from reviewflow.digests import code_version
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.models.order import Order
from reviewflow.settings.distribute import host_and_port
from reviewflow.storage import Location, write_file

# A worker takes a moment to listen again after its last order.
_CONNECT_SECONDS = 5
_SILENCE_SECONDS = 12 * HEARTBEAT_SECONDS


def dispatch(
    order: Order, workers: Sequence[str], scratch: Location, report: Callable[[str, float], None]
) -> None:
    """Raises the first worker's error. However this ends, the workers then stop."""
    _require_distinct(workers)
    file = scratch / f"{secrets.token_hex(16)}.json"
    write_file(file, _with_shared_vectors(order, scratch).model_dump_json().encode())
    heard: queue.SimpleQueue[tuple[int, Word]] = queue.SimpleQueue()

    def wait_for_all(state: str) -> None:
        waiting = set(range(len(workers)))
        while waiting:
            index, word = heard.get()
            if word.state == "refused":
                raise InputError(word.detail)
            if word.state == "failed":
                raise ReviewflowError(f"The worker at {workers[index]} failed: {word.detail}")
            if word.state == state:
                waiting.discard(index)
            elif index == 0 and word.fraction is not None:
                report(word.detail, word.fraction)

    def listen(index: int, connection: socket.socket) -> None:
        for word in _words_from(connection):
            heard.put((index, word))

    with ExitStack() as stack:
        stack.callback(file.unlink, missing_ok=True)
        connections = [stack.enter_context(_connect(address)) for address in workers]
        for index, connection in enumerate(connections):
            listener = threading.Thread(target=listen, args=(index, connection), daemon=True)
            listener.start()
            stack.callback(_hang_up, connection, listener)
            call = Call(
                order=str(file), workers=list(workers), index=index, code_version=code_version()
            )
            with suppress(OSError):  # Its listener will say so.
                connection.sendall(line_of(call))
        wait_for_all("ready")
        for connection in connections:
            with suppress(OSError):
                connection.sendall(b"\n")
        report(f"starting {len(workers)} workers", 0.0)
        wait_for_all("done")


def _require_distinct(workers: Sequence[str]) -> None:
    named: dict[tuple, str] = {}
    for address in workers:
        with suppress(OSError):  # Connecting will say so.
            for *_, place in socket.getaddrinfo(*host_and_port(address)):
                if named.setdefault(place, address) != address:
                    raise InputError(
                        f"distribute.workers names {named[place]} twice, as {address}."
                    )


def _with_shared_vectors(order: Order, scratch: Location) -> Order:
    """The file that `model.vectors` names is on this machine alone."""
    vectors: Path | None = order.recipe.model.vectors
    if vectors is None:
        return order
    write_file(scratch / "vectors" / vectors.name, vectors.read_bytes())
    return order.model_copy(update={"uris": order.uris | {"vectors": str(scratch / "vectors")}})


def _connect(address: str) -> socket.socket:
    deadline = time.monotonic() + _CONNECT_SECONDS
    while True:
        try:
            connection = socket.create_connection(host_and_port(address), _CONNECT_SECONDS)
        except OSError as error:
            if time.monotonic() > deadline:
                raise ReviewflowError(
                    f"No worker answers at {address} ({error.strerror or error}). On that machine, "
                    f"start: reviewflow worker {address}"
                ) from None
            time.sleep(0.2)
        else:
            connection.settimeout(_SILENCE_SECONDS)
            return connection


def _words_from(connection: socket.socket) -> Iterator[Word]:
    """The last is always a failure: the Trainer hangs up first when all is well."""
    cause = "it is busy with another run, or is not a reviewflow worker."
    try:
        with connection.makefile("rb") as lines:
            while line := lines.readline(LONGEST_LINE):
                yield Word.model_validate_json(line)
                cause = "it hung up."
    except TimeoutError:
        cause = f"it has been silent for {_SILENCE_SECONDS} seconds."
    except (OSError, ValidationError):
        pass
    yield Word(state="failed", detail=cause)


def _hang_up(connection: socket.socket, listener: threading.Thread) -> None:
    """The worker closes its side once it has stopped writing, and its port is free again."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_WR)
    listener.join(_CONNECT_SECONDS)
