"""A MariaDB server of the test's own, on a free loopback port."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "s3cret with 'quotes' and a \\ sign"


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"needs {name}"
    )


@contextmanager
def mariadb():
    """Yields a URL that lacks only the database's name."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        users, log = Path(name, "users.sql"), Path(name, "log")
        options = ["--no-defaults", f"--datadir={name}/data", f"--user={getpass.getuser()}"]
        subprocess.run([_program("mariadb-install-db"), *options], check=True, capture_output=True)
        quoted = PASSWORD.replace("\\", "\\\\").replace("'", "\\'")
        users.write_text(
            f"GRANT ALL ON reviews.* TO trainer@'127.0.0.1' IDENTIFIED BY '{quoted}';\n"
        )
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={name}/socket"]
        options += [f"--init-file={users}", "--skip-name-resolve"]
        with (
            log.open("w") as messages,
            subprocess.Popen([_program("mariadbd"), *options], stderr=messages) as server,
        ):
            try:
                for _ in range(600):
                    if "ready for connections" in log.read_text():
                        break
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.1)
                yield f"mysql://trainer@127.0.0.1:{port}/"
            finally:
                server.kill()
