"""Hashes by which a change of data, settings or code is noticed."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from reviewflow import __version__
from reviewflow.errors import SettingsError

_LAYERS = ("", ".cli", ".pipeline", ".components", ".transform", ".serving", ".corpus")
_LIBRARIES = ("tensorflow", "keras", "tensorflow-transform", "tfx")


def digest_of(*values: Any) -> str:
    return hashlib.sha256(to_json(values)).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_version() -> str:
    """The release, plus a hash of its source and of the libraries that shape a model."""
    folders = [Path(import_module(f"reviewflow{layer}").__path__[0]) for layer in _LAYERS]
    sources = sorted({path for folder in folders for path in folder.rglob("*.py")})
    contents = sorted(map(file_digest, sources))
    return f"{__version__}+{digest_of(contents, [version(name) for name in _LIBRARIES])[:12]}"


def settings_digest(*sections: BaseModel) -> str:
    """Covers the contents of the files that the settings name."""
    return digest_of(sections, [digest for part in sections for digest in named_files(part)])


def named_files(section: BaseModel) -> Iterator[str]:
    for key, value in section:
        if isinstance(value, Path):
            try:
                yield file_digest(value)
            except OSError as error:
                raise SettingsError(f"Cannot read {value}, the {key}: {error.strerror}.") from None
