"""From what the user typed to files."""

import glob
from collections.abc import Sequence
from pathlib import Path

from reviewflow.errors import DataError


def resolve_sources(sources: Sequence[str], downloads: Path | None = None) -> list[Path]:
    paths = []
    for source in sources:
        found = [source] if Path(source).exists() else sorted(glob.glob(source))  # noqa: PTH207
        if not found:
            raise DataError(f"There is no file {source}.")
        paths += map(Path, found)
    return paths


def is_one_dataset(folder: Path) -> bool:
    return False


def data_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return sorted(p for p in path.rglob("*") if p.is_file() and not p.name.startswith("."))
