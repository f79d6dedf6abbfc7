"""The files in a tar or zip archive. They are read in place, so none can land anywhere."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from reviewflow.corpus.formats.detect import is_zipped_table
from reviewflow.corpus.formats.streams import File, first_bytes, size_of
from reviewflow.corpus.limits import MAX_ARCHIVE_MEMBERS, require_sane_size
from reviewflow.errors import DataError

_Member = tuple[str, int, Callable[[], Any]]
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def archive_files(name: str, stream: IO[bytes]) -> list[File] | None:
    """The regular files of an archive, sorted, or None if `stream` is not one."""
    head, packed = first_bytes(stream), size_of(stream)
    if head[257:263] in (b"ustar\0", b"ustar "):
        members = _tar_members(stream)
    elif head.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(stream)
        members = _zip_members(name, archive)
        if is_zipped_table(archive):
            _files(name, packed, members)  # a workbook must keep to the same limits
            return None
    else:
        return None
    return _files(name, packed, members)


def _files(name: str, packed: int, members: Iterator[_Member]) -> list[File]:
    files: dict[tuple[str, ...], File] = {}  # of two members with one name, the later counts
    unpacked = 0
    for member, size, opener in members:
        path = PurePosixPath(member.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise DataError(
                f"{name} has a member that points outside the archive, {member!r}. "
                "Pack it again with relative paths."
            )
        unpacked += size
        require_sane_size(name, packed=packed, unpacked=unpacked)
        files[path.parts] = File(f"{name}/{path}", path.parts, opener)
        if len(files) > MAX_ARCHIVE_MEMBERS:
            raise DataError(
                f"{name} has more than the limit of {MAX_ARCHIVE_MEMBERS:,} files. Use a table."
            )
    return [files[parts] for parts in sorted(files)]


def _tar_members(stream: IO[bytes]) -> Iterator[_Member]:
    archive = tarfile.TarFile(fileobj=stream, encoding="utf-8", errors="replace")
    contents: dict[str, tarfile.TarInfo] = {}
    for member in archive:
        # A hard link is a second name for an earlier member. Symbolic links are never followed.
        content = contents.get(member.linkname) if member.islnk() else member
        if content and content.isfile():
            contents[member.name] = content
            yield member.name, content.size, partial(archive.extractfile, content)
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the archive has no end mark")  # tarfile just stops at a broken header


def _zip_members(name: str, archive: zipfile.ZipFile) -> Iterator[_Member]:
    for member in archive.infolist():
        if member.flag_bits & 1 or member.compress_type not in _ZIP_METHODS:
            raise DataError(f"{name} has a password or an unusual compression. Unpack it first.")
        if not member.is_dir():
            yield member.filename, member.file_size, partial(archive.open, member)
