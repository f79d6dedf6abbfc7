"""Whether files are still being written."""

import fcntl
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from reviewflow.corpus.discovery.sources import files_read
from reviewflow.digests import digest_of

# The coarsest clock among common file systems.
_CLOCK_TICK_SECONDS = 2.0


def _files(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in files_read(path)]


def _quiet_seconds(paths: Sequence[Path]) -> float:
    return time.time() - max((file.stat().st_ctime for file in _files(paths)), default=0)


def stamp_of(paths: Sequence[Path]) -> str:
    """Changes with any write: a program can set a file's mtime back, but not its ctime."""
    stats = ((file, file.stat()) for file in _files(paths))
    return digest_of([(f, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for f, s in stats])


def trusted_stamp(paths: Sequence[Path], stamp: str) -> str:
    """Empty for files so fresh that another write could leave their times as they are."""
    return stamp if _quiet_seconds(paths) > _CLOCK_TICK_SECONDS else ""


def has_settled(paths: Sequence[Path], seconds: float) -> bool:
    """Nothing has them open for writing, nor wrote for `seconds`. Waits briefly to find out."""
    try:
        stamp = stamp_of(paths)
        if any(map(_is_open_for_writing, _files(paths))):
            return False
        # A file server's clock may be ahead of ours.
        remaining = seconds - max(_quiet_seconds(paths), 0)
        if remaining > 5 * _CLOCK_TICK_SECONDS:
            return False
        time.sleep(max(remaining, 0))
        return stamp_of(paths) == stamp
    except FileNotFoundError:
        return False


def _is_open_for_writing(path: Path) -> bool:
    """Catches a stalled copy. Linux refuses a read lease on such a file."""
    if sys.platform != "linux":
        return False
    try:
        with path.open("rb") as file:
            # The default signal for a broken lease would end this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        # NFS gives this answer for most files, so there it tells nothing.
        return isinstance(error, BlockingIOError) and _grants_leases(path)
    return False


def _grants_leases(path: Path) -> bool:
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    holders = [(len(m[1]), m[2]) for m in mounts if path.resolve().is_relative_to(m[1])]
    return not max(holders)[1].startswith(("nfs", "cifs", "smb"))
