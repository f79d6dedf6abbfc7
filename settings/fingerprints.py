"""Hashes by which a change of settings is noticed."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from reviewflow.digests import digest_of, file_digest
from reviewflow.errors import SettingsError
from reviewflow.models.pretrained.settings import PretrainedModel
from reviewflow.models.pretrained.source import folder_digest


def settings_digest(*sections: BaseModel) -> str:
    """Covers the contents of the files that the settings name."""
    return digest_of(sections, [digest for part in sections for digest in named_files(part)])


def named_files(section: BaseModel) -> Iterator[str]:
    if isinstance(section, PretrainedModel) and section.pretrained_folder:
        yield folder_digest(section.pretrained_folder)
    for key, value in section:
        if isinstance(value, Path):
            try:
                yield file_digest(value)
            except OSError as error:
                raise SettingsError(f"Cannot read {value}, the {key}: {error.strerror}.") from None
