"""Files as bytes, unpacked and within the limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from reviewflow.corpus.limits import require_sane_size
from reviewflow.errors import DataError
from reviewflow.workspace import StrPath

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
_DAMAGE = (
    EOFError,
    NotImplementedError,  # from zipfile, for a version or a flag that it does not know
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class File:
    """A file on disk or in an archive."""

    name: str
    """As messages call it."""
    parts: tuple[str, ...]
    """Its path below the folder being read."""
    open: Callable[[], IO[bytes]]

    @classmethod
    def on_disk(cls, path: StrPath, parts: tuple[str, ...] = ()) -> "File":
        # Bytes of a name that are not UTF-8 could not be written into a summary.
        name = os.fspath(path).encode("utf-8", "surrogateescape").decode("utf-8", "replace")
        return cls(name, parts or (Path(path).name,), lambda: Path(path).open("rb"))

    @property
    def plain_name(self) -> PurePosixPath:
        """Its own name, less `.gz` and the like."""
        return PurePosixPath(_COMPRESSION_SUFFIX.sub("", self.parts[-1]))

    @property
    def suffix(self) -> str:
        stem, _, last = _COMPRESSION_SUFFIX.sub("", self.parts[-1]).rpartition(".")
        return f".{last.lower()}" if stem else ""


@contextmanager
def explaining_failures(file: str) -> Iterator[None]:
    """Turn the ways in which reading `file` can fail into DataError."""
    try:
        yield
    except MemoryError:
        raise DataError(f"{file} needs more memory than there is. Split it.") from None
    except (OSError, *_DAMAGE) as error:
        if reason := getattr(error, "strerror", None):
            raise DataError(f"Cannot read {file}: {reason}.") from None
        raise damaged(file, error) from None


def damaged(file: str, cause: object) -> DataError:
    return DataError(f"{file} is damaged or cut short. Get a fresh copy.", str(cause)[:200])


def first_bytes(stream: IO[bytes], count: int = 512) -> bytes:
    stream.seek(0)
    head = stream.read(count)
    stream.seek(0)
    return head


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return size


@contextmanager
def unpacked(file: File) -> Iterator[IO[bytes]]:
    """The file's bytes, seekable.

    A compressed file goes to a nameless temporary file first, so that a bomb or a cut-off download
    is refused at the speed of the decompressor, before any row is parsed.
    """
    with explaining_failures(file.name), ExitStack() as stack:
        stream = stack.enter_context(file.open())
        if not stream.seekable():
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        head = first_bytes(stream)
        if opener := next((o for magic, o in _COMPRESSIONS.items() if re.match(magic, head)), None):
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            for block in iter(partial(opener(packed).read, 1 << 20), b""):
                stream.write(block)
                require_sane_size(file.name, packed=packed.tell(), unpacked=stream.tell())
            stream.seek(0)
        yield stream
