"""Version folders: what each says of its origin, and how one is published."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from reviewflow.atomic import drafting
from reviewflow.model_card import RELEASE_FILE, TUNED_FILE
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

    The version appears by one rename, once all of it is on the disk.
    """
    version = max([release.version, *(taken + 1 for taken in versions_in(base))])
    settings = _with_tuned_values(release.settings, export)
    release = release.model_copy(
        update={"version": version, "at": datetime.now(UTC), "settings": settings}
    )
    with drafting(base / str(version), durable=True) as draft:
        shutil.copytree(export, draft)
        (draft / RELEASE_FILE).write_text(release.model_dump_json(indent=2), encoding="utf-8")
        make_readable(draft, base, base.parent)
    return release


def _with_tuned_values(settings: dict[str, Any], export: Path) -> dict[str, Any]:
    path, settings = export / TUNED_FILE, dict(settings)
    for key, value in (json.loads(path.read_bytes()) if path.is_file() else {}).items():
        section, name = key.split(".")
        settings[section] = settings.get(section, {}) | {name: value}
    return settings
