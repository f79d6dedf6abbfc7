"""The one way in which a file or folder comes to exist: whole, by a rename."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SUFFIX = ".draft"


@contextmanager
def drafting(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """A hidden path beside `target`, which takes its place if the block raises nothing.

    The block makes a file or a folder there. With `durable`, it also outlasts a power cut.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # Its own name: a cluster may run the same bundle on two workers at once.
    draft = target.with_name(f".{uuid.uuid4().hex}{_SUFFIX}")
    try:
        yield draft
        for path in [*draft.rglob("*"), draft] if durable else ():
            _flush(path)
        draft.replace(target)
        if durable:
            _flush(target.parent)
    finally:
        _remove(draft)


def remove_drafts(folder: Path) -> None:
    """Those that a killed process left. Nothing else may be writing in the folder."""
    for draft in folder.glob(f".*{_SUFFIX}"):
        _remove(draft)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
