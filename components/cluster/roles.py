"""What the chief and a worker each do: start the process that trains, and follow it."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from reviewflow.components.cluster.member import News
from reviewflow.components.cluster.place import Place, host_and_port
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.storage import Location, write_file

if TYPE_CHECKING:
    from reviewflow.models.order import Order

Reporter = Callable[[str, float], None]
# -P: the working folder may hold anything, such as a user's own numpy.py.
_MEMBER = (sys.executable, "-P", "-m", "reviewflow.components.cluster.member")
# Long enough for a platform to find a machine and pull an image.
_JOIN_SECONDS = 600.0
_KNOCK_SECONDS = 1


def train_as_chief(place: Place, order: "Order", scratch: Location, report: Reporter) -> None:
    if place.number:
        raise InputError(
            f"TF_CONFIG makes this machine a worker. Start `reviewflow worker` here, and the run "
            f"at {place.addresses[0]}."
        )
    place.require_unexposed()
    if vectors := order.recipe.model.vectors:  # That file is on this machine alone.
        write_file(scratch / "vectors" / vectors.name, vectors.read_bytes())
        order = order.model_copy(
            update={"uris": order.uris | {"vectors": str(scratch / "vectors")}}
        )
    report("waiting for the workers", 0.0)
    _take_part(place, order.model_dump_json(), report)


def train_as_worker(place: Place, report: Reporter) -> None:
    """It opens no port until the chief has reached the Trainer."""
    if not place.number:
        raise InputError("TF_CONFIG makes this machine the chief. Start `reviewflow run` here.")
    place.require_unexposed()
    report(f"waiting for the chief at {place.addresses[0]}", 0.0)
    while not _answers(place.addresses[0]):
        time.sleep(_KNOCK_SECONDS)
    _take_part(place, "", report)


def _take_part(place: Place, order: str, report: Reporter) -> None:
    last = None
    # In a session of its own, so that Ctrl-C reaches this process alone.
    with subprocess.Popen(
        _MEMBER,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TF_CONFIG": place.as_tf_config()},
        start_new_session=True,
    ) as member:
        assert member.stdin and member.stdout
        patience = threading.Timer(_JOIN_SECONDS, member.kill)
        try:
            patience.start()
            member.stdin.write(f"{order}\n".encode())
            member.stdin.flush()
            for line in member.stdout:
                patience.cancel()
                last = News.model_validate_json(line)
                if last.state == "working":
                    report(last.detail, last.fraction)
                elif last.state == "failed":
                    gone = _absent(place)  # Asked now, before the others leave too.
            member.wait()
        finally:
            patience.cancel()
            member.kill()
    if last and last.state == "refused":
        raise InputError(last.detail)
    if last and last.state == "failed":
        raise ReviewflowError(f"Training on the cluster failed.{gone} {last.detail}")
    if not last or last.state != "done":
        ended = f"Its process here ended with status {member.returncode}."
        cause = ended if last or member.returncode > 0 else "Not all its machines joined."
        raise ReviewflowError(f"Training on the cluster failed.{_absent(place)} {cause}")


def _absent(place: Place) -> str:
    silent = [other for other in place.addresses if other != place.address and not _answers(other)]
    return f" Nothing answers at {', '.join(silent)}." if silent else ""


def _answers(address: str) -> bool:
    with suppress(OSError), socket.create_connection(host_and_port(address), _KNOCK_SECONDS):
        return True
    return False
