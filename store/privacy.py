"""Who may read what: texts and reports are the owner's, and versions are any server's."""

from contextlib import suppress
from pathlib import Path

from reviewflow.workspace import Workspace

PRIVATE = 0o700
_OTHERS = 0o077


def make_private_folders(workspace: Workspace, *, even_if_there: bool = False) -> None:
    """An owner who then opens one to a group has the last word."""
    for folder in workspace.text_folders:
        folder.mkdir(PRIVATE, exist_ok=True)
        if even_if_there:
            folder.chmod(PRIVATE)


def keep_private(workspace: Workspace) -> None:
    """Nothing in a folder stays more open than the folder, so a copy of a file is private too."""
    for folder in filter(Path.is_dir, workspace.text_folders):
        closed = _OTHERS & ~folder.stat().st_mode
        for path in folder.rglob("*"):
            with suppress(OSError):  # Gone, or a worker's own.
                if (mode := path.lstat().st_mode) & closed and not path.is_symlink():
                    path.chmod(mode & ~closed)


def make_readable(version: Path, *parents: Path) -> None:
    """A server often runs as another user. The workspace's own folder can still keep it out."""
    for path in [*parents, version, *version.rglob("*")]:
        with suppress(PermissionError):
            path.chmod(path.stat().st_mode | (0o055 if path.is_dir() else 0o044))
