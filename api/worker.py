"""Lends this machine to the Trainer of runs that name it in `distribute.workers`."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from reviewflow.components.cluster.listener import take_calls
from reviewflow.install import ensure_installed
from reviewflow.settings.schema import Settings, with_overrides
from reviewflow.storage import Location, locate
from reviewflow.store.artifacts import artifacts_root
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


def worker(
    address: str,
    *,
    artifacts: StrPath | None = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    on_ready: Callable[[str], None] = lambda artifacts: None,
) -> NoReturn:
    """Listen at HOST:PORT, and train when a run asks, until the process is stopped.

    It works only for runs whose `artifacts.url` is `artifacts`, or else for those of `workspace`,
    which need not exist yet. `on_ready` is told which, each time that it is free.
    """
    given = None
    if artifacts:
        url = str(artifacts) if ":/" in str(artifacts) else str(Path(artifacts).absolute())
        given = with_overrides(Settings(), {"artifacts.url": url}).artifacts.url
    own = Workspace(Path(workspace).resolve())

    def root() -> Location:
        return locate(given or (artifacts_root(own) if own.marker.is_file() else own.root))

    ensure_installed()
    take_calls(address, root, lambda: on_ready(str(root())))
