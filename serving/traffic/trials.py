"""A canary's records. They lie outside `serving/`, where no server can take it for a version."""

import math
import shutil
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from reviewflow.atomic import drafting
from reviewflow.workspace import Workspace

CANARY_LABEL = "canary"
EndState = Literal["stopped", "withdrawn", "promoted", "superseded"]

_BUCKET_RATIO = 1.05
_now = partial(datetime.now, UTC)


class Limits(BaseModel):
    """Past any of them, a server withdraws the canary."""

    timeout_seconds: float = 5
    """An answer that takes longer is an error. A large request gets more."""
    max_errors: float = 0.05
    """A share of its last 100 requests."""
    max_disagreement: float | None = None


class Trial(BaseModel):
    """One model's turn as the canary."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    run: int
    pipeline_run: str
    version: int
    """The number that its answers carry. It keeps it if promoted, and no other model gets it."""
    live_version: int
    """It lasts for as long as this version is live."""
    share: float
    shadow: bool
    limits: Limits = Limits()
    started: datetime = Field(default_factory=_now)


class Ending(BaseModel):
    state: EndState
    reason: str = ""
    at: datetime = Field(default_factory=_now)


class Tally(BaseModel):
    """What one server saw of a trial. It holds no text."""

    requests: int = 0
    texts: int = 0
    errors: int = 0
    """Requests that the canary failed and the live model answered."""
    skipped: int = 0
    """Texts that a shadow let pass, as it was busy."""
    compared: int = 0
    differed: int = 0
    changes: dict[str, Counter[str]] = {}
    """Texts by the live model's answer and then the canary's, where the two differ."""
    canary_times: Counter[int] = Counter()
    """Requests by `time_bucket`."""
    live_times: Counter[int] = Counter()


def time_bucket(seconds: float) -> int:
    return round(math.log(max(seconds, 1e-6), _BUCKET_RATIO))


def bucket_seconds(bucket: int) -> float:
    return _BUCKET_RATIO**bucket


@dataclass(frozen=True)
class Trials:
    """One model's newest trial. Commands write the trial, and servers their tallies."""

    workspace: Workspace
    name: str

    @property
    def home(self) -> Path:
        return self.workspace.canaries / self.name

    def newest(self) -> Trial | None:
        """It stays after its end, so that its number is not given out again."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return Trial.model_validate_json((self.home / "canary.json").read_bytes())
        return None

    def running(self) -> Trial | None:
        trial = self.newest()
        return trial if trial and not self.ending(trial) else None

    def save(self, trial: Trial) -> None:
        _write(self.home / "canary.json", trial, durable=True)

    def folder(self, trial: Trial) -> Path:
        return self.home / f"trial-{trial.id}"

    def export(self, trial: Trial) -> Path:
        return self.folder(trial) / "model"

    def ending(self, trial: Trial) -> Ending | None:
        with suppress(FileNotFoundError):
            return Ending.model_validate_json((self.folder(trial) / "ended.json").read_bytes())
        # What follows was done by hand, or cut short by a crash or a full disk.
        if self.workspace.live_version(self.name) != trial.live_version:
            return Ending(state="superseded", reason="Another version went live.")
        if not self.export(trial).is_dir():
            return Ending(state="stopped", reason="Its model was erased.")
        return None

    def end(self, trial: Trial, ending: Ending) -> None:
        """The first ending stands."""
        if self.folder(trial).is_dir() and not (self.folder(trial) / "ended.json").exists():
            _write(self.folder(trial) / "ended.json", ending)

    def tallies(self, trial: Trial) -> list[Tally]:
        found = []
        for path in self.folder(trial).glob("tally-*.json"):
            with suppress(FileNotFoundError, ValidationError):
                found.append(Tally.model_validate_json(path.read_bytes()))
        return found

    def save_tally(self, trial: Trial, server: str, tally: Tally) -> None:
        if self.folder(trial).is_dir():
            _write(self.folder(trial) / f"tally-{server}.json", tally)

    def tidy(self) -> None:
        """Remove earlier trials, and the model of one that has ended. Hold the release lock."""
        trial = self.newest()
        for folder in self.home.glob(f"trial-{'[0-9a-f]' * 32}"):
            if not trial or folder != self.folder(trial):
                shutil.rmtree(folder, ignore_errors=True)
        if trial and self.ending(trial):
            shutil.rmtree(self.export(trial), ignore_errors=True)


def _write(path: Path, record: BaseModel, *, durable: bool = False) -> None:
    with drafting(path, durable=durable) as draft:
        draft.write_text(record.model_dump_json(), encoding="utf-8")
        draft.chmod(0o644)  # a server and the commands may run as different users
