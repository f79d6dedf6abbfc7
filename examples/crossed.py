"""What a model makes of its own training rows, from fits that left each of them out."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reviewflow.storage import Location

_FILE = "crossed.npz"


@dataclass(frozen=True)
class CrossedAnswers:
    """The Trainer leaves them beside its log."""

    keys: np.ndarray
    probabilities: np.ndarray
    """[keys, classes]"""

    def write(self, folder: Path) -> None:
        np.savez(folder / _FILE, keys=self.keys, probabilities=self.probabilities.astype("f4"))

    @classmethod
    def read(cls, folder: Location) -> "CrossedAnswers | None":
        """None where the data was large enough to hold rows out."""
        file = folder / _FILE
        return cls(**np.load(io.BytesIO(file.read_bytes()))) if file.is_file() else None
