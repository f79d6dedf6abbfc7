"""A MySQL or MariaDB server of the test's own, on a free loopback port."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import portpicker
import pytest

PASSWORD = "s3cret with 'quotes', a \\ sign and 비밀"
MYSQL = Path("build/tools/mysql/bin/mysqld").absolute()


@dataclass(frozen=True)
class Server:
    kind: str
    port: int
    data: Path

    def url(self, database, host="127.0.0.1"):
        return f"mysql://trainer@{host}:{self.port}/{database}"


def _program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"needs {name}: see docs/install.md")


@contextmanager
def running(kind):
    """Its one user has the server's default kind of login. Of the two, only MySQL offers TLS."""
    port = portpicker.pick_unused_port()
    with tempfile.TemporaryDirectory() as name:
        users, log = Path(name, "users.sql"), Path(name, "log")
        options = ["--no-defaults", f"--datadir={name}/data", f"--user={getpass.getuser()}"]
        if kind == "mysql":
            command = [_program(MYSQL), *options, "--mysqlx=OFF"]
            prepare = [MYSQL, *options, "--initialize-insecure"]
        else:
            command = [_program("mariadbd"), *options, "--skip-ssl"]
            prepare = [_program("mariadb-install-db"), *options]
        subprocess.run(prepare, check=True, capture_output=True)
        quoted = PASSWORD.replace("\\", "\\\\").replace("'", "\\'")
        users.write_text(
            f"CREATE USER trainer@'127.0.0.1' IDENTIFIED BY '{quoted}';\n"
            "GRANT ALL ON `reviews%`.* TO trainer@'127.0.0.1';\n",
            encoding="utf-8",
        )
        command += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={name}/socket"]
        command += [f"--init-file={users}", "--skip-name-resolve"]
        with log.open("w") as messages, subprocess.Popen(command, stderr=messages) as server:
            try:
                for _ in range(1200):
                    if "ready for connections" in log.read_text():
                        break
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.1)
                yield Server(kind, port, Path(name, "data"))
            finally:
                server.kill()
