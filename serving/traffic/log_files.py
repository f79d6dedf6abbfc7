"""Where request logs are kept, and how they are bounded and erased."""

import os
import re
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError

from reviewflow.atomic import drafting
from reviewflow.workspace import Workspace

FILE_SECONDS = 3600
"""A file holds the requests of one hour of the clock, or of part of one."""
_TIME = "%Y%m%dT%H%M%SZ"
_ENDING = r"-(\d{8}T\d{6}Z)-[0-9a-f]{8}\.(tfrecord|dropped)"
_ELSEWHERE = "elsewhere-"


class Bounds(BaseModel):
    """Kept beside the files, so that they hold when no server runs."""

    max_bytes: int
    max_days: float


@dataclass(frozen=True)
class LogFile:
    path: Path
    started: float
    modified: float
    size_bytes: int


@dataclass(frozen=True)
class LogFiles:
    """One model's logs: the files whose paths begin with `stem`. Servers may share them."""

    stem: Path

    @classmethod
    def in_workspace(cls, workspace: Workspace, name: str) -> "LogFiles":
        return cls(workspace.request_logs / name / "requests")

    @classmethod
    def at_prefix(cls, prefix: str, name: str) -> "LogFiles":
        safe = re.sub(r"[^\w.-]", "_", name)
        return cls(Path(prefix + safe if prefix.endswith("/") else f"{prefix}-{safe}").absolute())

    def new_path(self, moment: float) -> Path:
        started = datetime.fromtimestamp(moment, UTC)
        return self._beside(f"-{started:{_TIME}}-{uuid.uuid4().hex[:8]}.tfrecord")

    def files(self) -> list[LogFile]:
        """Oldest first."""
        return self._listed("tfrecord")

    def dropped(self, since: float = 0) -> int:
        """How many records could not be written, in the hours that end after `since`."""
        total = 0
        for file in self._listed("dropped"):
            with suppress(FileNotFoundError, ValueError):
                total += int(file.path.read_bytes()) if file.modified >= since else 0
        return total

    def prepare(self, bounds: Bounds) -> None:
        """Make the folder, for its owner only. Raises OSError if it can't be written."""
        for folder in reversed([self.stem.parent, *self.stem.parent.parents]):
            if not folder.exists():
                folder.mkdir(0o700, exist_ok=True)
        erased_at = self.erased_at() or 0
        with drafting(self._beside(".json")) as draft:
            draft.touch(0o600)
            draft.write_text(bounds.model_dump_json(), encoding="utf-8")
            os.utime(draft, (erased_at, erased_at))

    def prune(self, room_bytes: int = 0) -> None:
        """Remove what is past the bounds, oldest first, so that `room_bytes` more will fit."""
        try:
            bounds = Bounds.model_validate_json(self._beside(".json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return
        oldest, files = time.time() - bounds.max_days * 86_400, self.files()
        excess = sum(file.size_bytes for file in files) + room_bytes - bounds.max_bytes
        for file in files:
            if excess > 0 or file.started < oldest:
                file.path.unlink(missing_ok=True)
                excess -= file.size_bytes
        for file in self._listed("dropped"):
            if file.started < oldest:
                file.path.unlink(missing_ok=True)

    def erase(self) -> None:
        """A running server then also forgets the requests that it has yet to write."""
        with suppress(FileNotFoundError, PermissionError):
            # Only a time is changed, since the disk may be full.
            os.utime(self._beside(".json"), (now := time.time(), now))
        for file in [*self.files(), *self._listed("dropped")]:
            file.path.unlink(missing_ok=True)

    def erased_at(self) -> float | None:
        """The time of the last `erase`, or 0. None if the folder is not prepared."""
        with suppress(FileNotFoundError):
            return self._beside(".json").stat().st_mtime
        return None

    def make_known_to(self, workspace: Workspace, name: str) -> None:
        """So that `monitor` and `purge` find logs that a `logging_config` puts elsewhere."""
        home, stem = LogFiles.in_workspace(workspace, name).stem.parent, os.fsencode(self.stem)
        for folder in (workspace.logs, workspace.request_logs, home):
            folder.mkdir(0o700, exist_ok=True)
        write_private(home / f"{_ELSEWHERE}{sha256(stem).hexdigest()[:16]}", stem)

    def _beside(self, ending: str) -> Path:
        return self.stem.with_name(self.stem.name + ending)

    def _listed(self, suffix: str) -> list[LogFile]:
        pattern, found = re.compile(re.escape(self.stem.name) + _ENDING), []
        for path in _children(self.stem.parent):
            if (match := pattern.fullmatch(path.name)) and match[2] == suffix:
                with suppress(FileNotFoundError):
                    status, started = path.stat(), datetime.fromisoformat(match[1]).timestamp()
                    found.append(LogFile(path, started, status.st_mtime, status.st_size))
        return sorted(found, key=lambda file: (file.started, file.modified))


def logs_of(workspace: Workspace, name: str | None = None) -> list[LogFiles]:
    """Every place where requests were logged for this model of the workspace, or for any."""
    found = []
    for home in _children(workspace.request_logs):
        if name not in (None, home.name):
            continue
        found.append(LogFiles.in_workspace(workspace, home.name))
        notes = sorted(home.glob(f"{_ELSEWHERE}*"))
        found += [LogFiles(Path(os.fsdecode(note.read_bytes()))) for note in notes]
    return found


def logs_in(path: Path) -> list[LogFiles]:
    """The logs in a folder, or those that a file is one of."""
    with suppress(OSError, ValueError):  # not a path at all
        paths = [path] if path.is_file() else _children(path)
        named = (re.fullmatch(f"(.+){_ENDING}", one.name) for one in paths)
        stems = dict.fromkeys(match[1] for match in named if match)
        return [LogFiles(paths[0].with_name(stem)) for stem in stems]
    return []


def _children(folder: Path) -> list[Path]:
    """Unlike a glob, it raises PermissionError rather than find nothing."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(folder.iterdir())
    return []


def write_private(path: Path, content: bytes) -> None:
    with drafting(path) as draft:
        draft.touch(0o600)
        draft.write_bytes(content)
