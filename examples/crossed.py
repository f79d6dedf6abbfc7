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
    familiarity: np.ndarray | None = None
    """As the export would give it. None in the records of earlier releases."""

    def familiarity_by_key(self) -> dict[int, float]:
        return (
            {} if self.familiarity is None else dict(zip(self.keys, self.familiarity, strict=True))
        )

    def write(self, folder: Path) -> None:
        assert self.familiarity is not None
        probabilities = self.probabilities.astype("f4")
        np.savez(
            folder / _FILE,
            keys=self.keys,
            probabilities=probabilities,
            familiarity=self.familiarity,
        )

    @classmethod
    def read(cls, folder: Location) -> "CrossedAnswers | None":
        """None where the data was large enough to hold rows out."""
        file = folder / _FILE
        return cls(**np.load(io.BytesIO(file.read_bytes()))) if file.is_file() else None
