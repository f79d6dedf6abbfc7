"""The settings that every family reads. Each adds its own in its folder."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from reviewflow.section import Section

Width = Annotated[int, Field(ge=1, le=4096)]
Widths = Annotated[list[Width], BeforeValidator(lambda v: [v] if isinstance(v, int) else v)]
Rate = Annotated[float, Field(ge=0, lt=1)]


class CommonText(Section):
    vocabulary_size: int = Field(default=20_000, ge=3, le=5_000_000)
    """How many ids there are, counting 0 for padding and 1 for unknown words."""


class CommonModel(Section):
    vectors: Path | None = None
    """A file of pretrained word vectors, as GloVe or word2vec text. It sets their width."""
    freeze_vectors: bool = False
    """Keep the pretrained vectors as they are."""
    embedding: Width = 32
    """The width of a word's vector."""
    units: Widths = Field(default=[32], min_length=1)
    """The width of each recurrent layer: `[64, 64]` stacks two."""
    bidirectional: bool = False
    """Each recurrent layer also reads backwards."""

    @model_validator(mode="after")
    def _has_vectors_to_freeze(self) -> "CommonModel":
        if self.freeze_vectors and not self.vectors:
            raise ValueError("freeze_vectors needs a file in model.vectors.")
        return self


class CommonTraining(Section):
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same seed and data give the same model."""
    validation_share: float = Field(default=0.1, gt=0, le=0.5)
    """The share of rows that steers training without being fitted on."""
    warm_start: bool = False
    """Start from the live model's weights."""
    learning_rate: float | None = Field(default=None, gt=0)
    """Unset, the model's own choice."""
    epochs: int | None = Field(default=None, ge=1)
    """The most passes over the training rows. Unset, the model's own choice."""
    batch_size: int | None = Field(default=None, ge=1)
    """Rows in each step. Unset, the model's own choice."""
