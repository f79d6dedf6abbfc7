"""A private Unix socket that lets ML Metadata in, and joins it to a logged-in connection.

It is served by a process of its own, since ML Metadata holds the GIL while it waits.
"""

import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from select import select
from tempfile import mkdtemp

from reviewflow.errors import ReviewflowError
from reviewflow.store.mysql.login import PASSWORD_VARIABLE, log_in

# More than a TLS record holds, so that none stays half read.
_CHUNK = 1 << 16
_LATIN1, _AUTOCOMMIT = 8, 2
_started: dict[tuple[str, str | None], tuple[subprocess.Popen, Path]] = {}


def relay_to(url: str) -> Path:
    """The socket's path. It lasts as long as this process."""
    key = url, os.environ.get(PASSWORD_VARIABLE)
    if key not in _started or _started[key][0].poll() is not None:
        path = Path(mkdtemp(prefix="reviewflow-"), "mysql")  # No other user can enter the folder.
        with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
            # In a session of its own, so that a run can still record a Ctrl-C.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, url, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        _started[key] = process, path
    return _started[key][1]


def _serve(url: str, listener: socket.socket) -> None:
    """Until standard input closes, as it does even if the parent is killed."""
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        threading.Thread(target=_join, args=(listener.accept()[0], url), daemon=True).start()
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _join(client: socket.socket, url: str) -> None:
    with suppress(OSError, ReviewflowError), client, log_in(url) as server:
        _let_in(client)
        while True:
            for source in select([client, server], [], [])[0]:
                if not (data := source.recv(_CHUNK)):
                    return
                (server if source is client else client).sendall(data)


def _let_in(client: socket.socket) -> None:
    """The server's half of MySQL's handshake. It offers just what PyMySQL has agreed on."""
    from pymysql.constants.CLIENT import CAPABILITIES

    def send(number: int, payload: bytes) -> None:
        client.sendall(len(payload).to_bytes(3, "little") + bytes([number]) + payload)

    high, low = divmod(CAPABILITIES, 1 << 16)
    salt = b"x" * 20
    fields = struct.pack("<I8sxHBHHB10x13s", 0, salt, low, _LATIN1, _AUTOCOMMIT, high, 21, salt[8:])
    send(0, b"\x0a8.0.0\0" + fields + b"mysql_native_password\0")
    header = client.recv(4, socket.MSG_WAITALL)
    client.recv(int.from_bytes(header[:3], "little"), socket.MSG_WAITALL)
    send(2, struct.pack("<3xHH", _AUTOCOMMIT, 0))


if __name__ == "__main__":
    _serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
