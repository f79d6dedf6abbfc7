"""Brings an encoder's files from the Hugging Face hub into its usual cache."""

import io
import time
from pathlib import Path
from typing import Any

from reviewflow import progress
from reviewflow.errors import ReviewflowError, SettingsError
from reviewflow.models.pretrained.checkpoint import CONFIG_FILE, FILES, Architecture

_STAGE = "Download"
# The hub's client resumes a broken transfer itself. These are for a server's own errors.
_PAUSES_SECONDS = (1.0, 4.0)


class UnreachableError(ReviewflowError):
    """The encoder is not in the cache, and the hub gives no answer."""


def download(name: str, revision: str | None = None) -> Path:
    """The folder of the files, which is named after their commit.

    Once they are cached the hub is not asked again, so a name keeps meaning the same weights.
    Raises SettingsError if the hub has no such encoder, and UnreachableError.
    """
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        folder = _fetch(name, CONFIG_FILE, revision).parent
        Architecture.read(folder)  # Refused before its weights are fetched.
        for file in FILES:
            _fetch(name, file, folder.name)
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise SettingsError(
            f"model.pretrained is {name!r}, which is neither a folder nor a model that the "
            "Hugging Face hub will give you. Check the name; for a private model, set HF_TOKEN."
        ) from None
    progress.report(_STAGE, name, finished=True)
    return folder


def _fetch(name: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import constants, errors, hf_hub_download

    pauses = [] if constants.HF_HUB_OFFLINE else list(_PAUSES_SECONDS)
    while True:
        progress.report(_STAGE, name)
        try:
            return Path(hf_hub_download(name, file, revision=revision, tqdm_class=_bar(name)))
        except errors.RemoteEntryNotFoundError:
            raise SettingsError(
                f"{name} has no {file}. model.pretrained needs {', '.join(FILES)}."
            ) from None
        except (errors.HFValidationError, errors.RepositoryNotFoundError):
            raise
        # The client lets the errors of several libraries through.
        except Exception as error:
            if not pauses:
                reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
                raise UnreachableError(f"{name} could not be downloaded: {reason}.") from None
            time.sleep(pauses.pop(0))


def _bar(name: str) -> Any:
    """A progress bar, as the hub's client takes one, that draws nothing and tells our listeners."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **given: Any) -> None:
            super().__init__(**given | {"file": io.StringIO()})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                detail = f"{name}, {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB"
                progress.report(_STAGE, detail, min(self.n / self.total, 1.0))

    return Bar
