"""Version folders: what each says of its origin, and how one is published."""

import json
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from reviewflow.atomic import drafting
from reviewflow.model_card import RELEASE_FILE, TUNED_FILE
from reviewflow.serving.traffic.trials import Ending, Trial, Trials
from reviewflow.store.canaries import end_trial
from reviewflow.store.privacy import make_readable
from reviewflow.workspace import Workspace, versions_in


class Release(BaseModel):
    """Kept inside the version, so that a crash just after the rename loses no history."""

    name: str
    version: int
    action: Literal["push", "promote", "rollback"]
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    run: int
    """The run that trained the model."""
    pipeline_run: str
    """That run's context in ML Metadata."""
    previous: int | None
    """The version that a plain `rollback` goes back to."""
    withdrawn_run: int | None = None
    """For a rollback, the run whose model it took out of service."""
    text_column: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def read(cls, version_folder: Path) -> "Release | None":
        """None for a version that reviewflow did not publish."""
        path = version_folder / RELEASE_FILE
        return cls.model_validate_json(path.read_bytes()) if path.is_file() else None


def releasing(base: Path) -> FileLock:
    """The brief lock under which versions come and go. A rollback needs no other."""
    return FileLock(Workspace(base.parent.parent).release_lock)


def publish(export: Path, base: Path, release: Release) -> Release:
    """Copy `export` to a new highest version of `base`, at least `release.version`.

    The version appears by one rename, once all of it is on the disk. It ends any canary.
    """
    version = unused_version(base, release.version, release.pipeline_run)
    trials = _trials(base)
    trial = trials.running()
    settings = _with_tuned_values(release.settings, export)
    release = release.model_copy(
        update={"version": version, "at": datetime.now(UTC), "settings": settings}
    )
    with drafting(base / str(version), durable=True) as draft:
        shutil.copytree(export, draft)
        (draft / RELEASE_FILE).write_text(release.model_dump_json(indent=2), encoding="utf-8")
        make_readable(draft, base, base.parent)
    if trial:
        # On a full disk it ends all the same, as its live version is gone.
        with suppress(OSError):
            end_trial(trials, _ending(trial, release))
    return release


def unused_version(base: Path, least: int, pipeline_run: str) -> int:
    """A number that no other model's answers have carried, not even a canary's."""
    taken, trial = versions_in(base), _trials(base).newest()
    if trial:
        least = max(least, trial.version + (trial.pipeline_run != pipeline_run))
    return max([least, *(number + 1 for number in taken)])


def _trials(base: Path) -> Trials:
    return Trials(Workspace(base.parent.parent), base.name)


def _ending(trial: Trial, release: Release) -> Ending:
    if trial.pipeline_run == release.pipeline_run:
        return Ending(state="promoted")
    reason = f"Version {release.version} went live, by a {release.action}."
    return Ending(state="superseded", reason=reason)


def _with_tuned_values(settings: dict[str, Any], export: Path) -> dict[str, Any]:
    path, settings = export / TUNED_FILE, dict(settings)
    for key, value in (json.loads(path.read_bytes()) if path.is_file() else {}).items():
        section, name = key.split(".")
        settings[section] = settings.get(section, {}) | {name: value}
    return settings
