"""What the Trainer builds, and how it fits it."""

from pydantic import Field

from reviewflow.section import Section


class ModelSettings(Section):
    pass


class TrainingSettings(Section):
    seed: int = Field(default=0, ge=0)
    """The same seed and data give the same model."""
    validation_share: float = Field(default=0.1, gt=0, le=0.5)
    """The share of rows that steers training without being fitted on."""
    warm_start: bool = False
    """Start from the live model's weights."""
