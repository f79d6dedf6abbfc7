"""Ties a child process's life to its parent's."""

import os
import sys
import threading


def end_with_parent() -> None:
    """For a child whose standard input is a pipe, which closes even if its parent is killed."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
