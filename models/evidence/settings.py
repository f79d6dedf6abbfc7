"""The settings of the default model."""

from pydantic import Field

from reviewflow.models.common_settings import CommonModel
from reviewflow.models.pretrained.settings import PretrainedModel


class EvidenceModel(CommonModel, PretrainedModel):
    members: int = Field(default=1, ge=1, le=16)
    """How many LSTMs the `evidence` family averages. Each adds to the cost of serving."""
    self_training: bool = False
    """The `evidence` family also learns from its own answers for the unlabelled texts."""
