"""Which encoders a model reads with. Importing this loads no TensorFlow."""

from pathlib import Path

from reviewflow.digests import digest_of, file_digest
from reviewflow.errors import SettingsError
from reviewflow.models.pretrained.checkpoint import FILES
from reviewflow.models.pretrained.download import download
from reviewflow.section import Section

_DIGESTED = "sha256:"


class Source(Section):
    """One encoder, named exactly enough for any worker to find the same weights."""

    name: str
    """Its id on the Hugging Face hub, or its folder."""
    revision: str
    """Its commit on the hub, or a digest of the folder's files."""
    prefix: str = ""
    """What it learned to find before every text."""

    @classmethod
    def in_folder(cls, folder: Path, prefix: str = "") -> "Source":
        return cls(name=str(folder), revision=_DIGESTED + folder_digest(folder), prefix=prefix)

    @property
    def title(self) -> str:
        return Path(self.name).name

    def folder(self) -> Path:
        """Downloads the files if need be."""
        if self.revision.startswith(_DIGESTED):
            return Path(self.name)
        return download(self.name, self.revision)


class Reading(Section):
    sources: tuple[Source, ...]
    budget: float
    """The floating-point operations that a run may spend on encoding its training rows."""


def folder_digest(folder: Path) -> str:
    """Raises SettingsError unless it holds an encoder's files."""
    try:
        return digest_of([file_digest(folder / name) for name in FILES])
    except OSError as error:
        raise SettingsError(
            f"Cannot read {error.filename}: {error.strerror}. The folder of model.pretrained "
            f"needs {', '.join(FILES)}."
        ) from None
