"""How large the network is and how long it trains, from the data and the settings."""

from dataclasses import dataclass

import numpy as np

from reviewflow.models.common_settings import CommonTraining
from reviewflow.models.evidence.settings import EvidenceModel

_SHORT_TEXT_TOKENS = 50
# A second pass over more than half this many tokens costs more than it brings.
_TOKEN_BUDGET = 8_000_000
_MOST_EPOCHS = 2
_STEPS_PER_EPOCH = 600
# Bounds the memory of a step where there are hundreds of classes.
_BATCH_CELLS = 4_000_000


@dataclass(frozen=True)
class Sizes:
    units: int
    piece_length: int
    learned_width: int
    """How many columns of the word vectors are trained further."""
    epochs: int
    batch_size: int
    learning_rate: float
    short_texts: bool

    @classmethod
    def for_data(
        cls, lengths: np.ndarray, classes: int, model: EvidenceModel, training: CommonTraining
    ) -> "Sizes":
        """`lengths` are those of the training texts, in tokens."""
        mean = max(lengths.mean(), 1)
        short = bool(mean <= _SHORT_TEXT_TOKENS)
        affordable = _BATCH_CELLS / (mean * classes)
        batch_size = int(np.clip(min(len(lengths) / _STEPS_PER_EPOCH, affordable), 16, 128))
        epochs = int(np.clip(_TOKEN_BUDGET / max(lengths.sum(), 1), 1, _MOST_EPOCHS))
        return cls(
            units=model.units[0] * (2 if short else 1),
            piece_length=64 if short else 32,
            learned_width=0 if model.freeze_vectors else (64 if short else 16),
            epochs=training.epochs or epochs,
            batch_size=training.batch_size or batch_size,
            learning_rate=training.learning_rate or 0.01,
            short_texts=short,
        )
