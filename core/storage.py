"""Folders on a local disk, or on any other file system that TensorFlow has, behind one interface.

A local one is a plain Path, so using it imports no TensorFlow. etils.epath would not do for
the others: it lets TensorFlow's errors through, and opens a second client to ask about each bucket.
"""

import errno
import io
import os
import posixpath
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reviewflow.atomic import drafting
from reviewflow.buckets import remnants
from reviewflow.errors import ReviewflowError
from reviewflow.quiet import chatter_to


@dataclass(frozen=True)
class RemotePath:
    """As much of Path as artifacts need, through `tf.io.gfile`. Files are moved whole."""

    uri: str

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "RemotePath":
        return RemotePath(posixpath.join(self.uri, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.uri)

    @property
    def parent(self) -> "RemotePath":
        return RemotePath(posixpath.dirname(self.uri))

    def exists(self) -> bool:
        with _gfile(self) as gfile:
            return gfile.exists(self.uri)

    def is_dir(self) -> bool:
        with _gfile(self) as gfile:
            return gfile.isdir(self.uri)

    def is_file(self) -> bool:
        return self.exists() and not self.is_dir()

    def iterdir(self) -> Iterator["RemotePath"]:
        with _gfile(self) as gfile:
            return iter([self / name.rstrip("/") for name in gfile.listdir(self.uri) if name])

    def read_bytes(self) -> bytes:
        with _gfile(self) as gfile, gfile.GFile(self.uri, "rb") as file:
            return file.read()

    def unlink(self, missing_ok: bool = False) -> None:
        with suppress(*[FileNotFoundError] * missing_ok), _gfile(self) as gfile:
            gfile.remove(self.uri)


Location = Path | RemotePath


def locate(uri: str | Location) -> Location:
    return RemotePath(str(uri).rstrip("/")) if "://" in str(uri) else Path(str(uri))


def children(folder: Location) -> list[Location]:
    """In order of name. A folder that is absent has none."""
    found: list[Location] = list(folder.iterdir()) if folder.is_dir() else []
    return sorted(found, key=lambda child: child.name)


def parquet_files(folder: str | Location) -> list[str]:
    """In order of name, which is the order of their rows."""
    return [str(file) for file in children(locate(folder)) if file.name.endswith(".parquet")]


def readable(file: Location) -> Path | io.BytesIO:
    """What Arrow and pandas can read the file from."""
    return file if isinstance(file, Path) else io.BytesIO(file.read_bytes())


def write_file(file: Location, content: bytes | memoryview) -> None:
    """Makes its folder. The file appears whole or not at all, as an object in a bucket does."""
    if isinstance(file, RemotePath):
        with _gfile(file) as gfile, gfile.GFile(file.uri, "wb") as opened:
            opened.write(bytes(content))
    else:
        with drafting(file) as draft:
            draft.write_bytes(content)


def copy_folder(source: Location, target: Location) -> None:
    for child in children(source):
        if child.is_dir():
            copy_folder(child, target / child.name)
        else:
            write_file(target / child.name, child.read_bytes())


def remove_folder(folder: Location) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
        return
    with suppress(FileNotFoundError), _gfile(folder) as gfile:
        gfile.rmtree(folder.uri)


def size_of(folder: Location) -> int:
    """The bytes of all the files under it."""
    if isinstance(folder, Path):
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    with _gfile(folder) as gfile:
        found = gfile.walk(folder.uri)
        return sum(
            gfile.stat(posixpath.join(at, n)).length for at, _, names in found for n in names
        )


@contextmanager
def on_disk(folder: Location) -> Iterator[Path]:
    """The folder itself if it is local, or else a copy that lasts as long as the block."""
    if isinstance(folder, Path):
        yield folder
        return
    with TemporaryDirectory() as private:
        # Not that folder itself: a push would copy its mode, which shuts out the server's user.
        (copy := Path(private, "copy")).mkdir()
        copy_folder(folder, copy)
        yield copy


def require_erased(root: Location, is_private: Callable[[list[str]], bool]) -> None:
    """Raises ReviewflowError if a deleted file under `root` can still be restored.

    `is_private` picks the files that matter, by the parts of their path from `root`.
    """
    kept = remnants(str(root)) if str(root).startswith("gs://") else []
    kept = [one for one in kept if is_private(one.uri.removeprefix(f"{root}/").split("/"))]
    if not kept:
        return
    if old := [one.uri for one in kept if one.until is None]:
        advice = f"It keeps old versions, as of {old[0]}. Delete those, and purge again."
    else:
        last = max(one.until for one in kept if one.until)
        advice = f"Soft delete keeps them until {last:%Y-%m-%d %H:%M} UTC. Purge then to confirm."
    raise ReviewflowError(
        f"The texts are deleted, but not erased: Cloud Storage can still restore {len(kept):,} "
        f"of the files under {root}. {advice}"
    )


def schemes() -> list[str]:
    """Those of the URLs that TensorFlow can open."""
    return list(_tensorflow().io.gfile.get_registered_schemes())


@cache
def _tensorflow() -> Any:
    with chatter_to(None):
        import tensorflow

    return tensorflow


@contextmanager
def _gfile(path: RemotePath) -> Iterator[Any]:
    tf = _tensorflow()
    try:
        yield tf.io.gfile
    except tf.errors.NotFoundError:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path.uri) from None
    except tf.errors.OpError as error:
        raise ReviewflowError(f"Cannot use {path}: {error.message.strip()[:500]}") from None
