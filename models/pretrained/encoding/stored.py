"""Encoded rows on disk: beside Transform's output, and in a cache for the next run."""

import hashlib
import io
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from reviewflow.digests import digest_of, file_digest
from reviewflow.models.pretrained import checkpoint, encoder, weights
from reviewflow.models.pretrained.encoding.sample import Sample
from reviewflow.models.pretrained.source import Source
from reviewflow.storage import Location, children, locate, readable, write_file

_FILE = "encodings.npz"


@dataclass(frozen=True)
class Encodings:
    sample: Sample
    vectors: list[np.ndarray]
    """For each encoder, [sample's rows, width]."""

    def write(self, examples: str) -> None:
        write_arrays(locate(examples) / _FILE, *self.vectors, **asdict(self.sample))

    @classmethod
    def read(cls, examples: str) -> "Encodings":
        arrays = read_arrays(locate(examples) / _FILE)
        rows, places = arrays.pop("rows"), arrays.pop("places")
        sample = Sample(rows, places, int(arrays.pop("window")), float(arrays.pop("most_asked")))
        return cls(sample, list(arrays.values()))


class Cache:
    """One encoder's vectors for the rows of the last run that used it, by digests of their ids.

    A text can be partly recovered from its vector, so only the owner may read them.
    """

    def __init__(self, folder: Location, source: Source) -> None:
        self._folder, self._encoder = folder, digest_of(source.revision)[:16]
        code = [file_digest(Path(str(part.__file__))) for part in (checkpoint, weights, encoder)]
        self._file = folder / f"{self._encoder}-{digest_of(code)[:16]}.npz"

    @staticmethod
    def key(ids: np.ndarray) -> bytes:
        return hashlib.blake2b(ids.tobytes(), digest_size=16).hexdigest().encode()

    def read(self) -> dict[bytes, np.ndarray]:
        if not self._file.is_file():
            return {}
        arrays = read_arrays(self._file)
        return dict(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))

    def write(self, keys: list[bytes], vectors: np.ndarray) -> None:
        if isinstance(self._folder, Path):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in children(self._folder):
            if old.name.startswith(self._encoder):
                old.unlink()
        write_arrays(self._file, keys=np.array(keys), vectors=vectors)


def write_arrays(file: Location, *unnamed: np.ndarray, **named: np.ndarray) -> None:
    content = io.BytesIO()
    np.savez(content, *unnamed, allow_pickle=False, **named)
    write_file(file, content.getbuffer())


def read_arrays(file: Location) -> dict[str, np.ndarray]:
    with np.load(readable(file)) as arrays:
        return dict(arrays)
