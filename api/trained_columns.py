"""Reads a new file by the columns that a model was trained on, where the file has them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from reviewflow.corpus.settings import DataSettings
from reviewflow.errors import DataError
from reviewflow.store.releases import Release

Result = TypeVar("Result")


def read_as_trained(
    read: Callable[[DataSettings], Result],
    data: DataSettings,
    export: Path | None,
    columns: Collection[str],
) -> Result:
    """`columns` name the settings to take from the model, unless `data` gives them."""
    release = Release.read(export) if export else None
    stored = release.settings.get("data", {}) if release else {}
    if taken := {key: stored[key] for key in columns if stored.get(key) and not getattr(data, key)}:
        with suppress(DataError):  # This file may name its columns otherwise.
            return read(data.model_copy(update=taken))
    return read(data)
