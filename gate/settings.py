"""What the gate asks of a model."""

from typing import Annotated

from pydantic import Field, model_validator

from reviewflow.section import Section
from reviewflow.tasks.scores import Metric

Share = Annotated[float, Field(ge=0, le=1)]


class GateSettings(Section):
    metric: Metric = "accuracy"
    """What the candidate and the live model are compared on. For tags, `accuracy` is micro F1."""
    min_accuracy: Share | None = None
    """Refuse a model whose accuracy is below this."""
    min_score: Share | None = None
    """Refuse a model whose `gate.metric` is below this."""
    max_error: float | None = Field(default=None, gt=0)
    """Refuse a model whose mean absolute error on a scale is above this."""
    min_recall: dict[str, Share] = Field(default_factory=dict)
    """Floors by class, such as `{urgent = 0.8}`."""
    tolerance: Share = 0.01
    """How far below the live model, and below the best of its predecessors, the metric may fall."""
    max_loss: Share = 0.03
    """The live model stays unless the rows rule out a loss as large as this."""
    slice_tolerance: Share = 0.15
    """How far a class's recall, or a slice's accuracy, may fall below the live model's."""
    coverage_tolerance: Share = 0.15
    """How far the share of confident answers may fall below the live model's."""
    confidence: float = Field(default=0.95, gt=0.5, lt=1)
    """How sure the gate must be that a difference is not noise."""
    slices: list[str] = Field(default_factory=list)
    """Columns on each of whose values the model is also judged."""
    max_empty_share: Share = 0.2
    """Refuse data in which more than this share of the training texts are empty."""
    max_serving_cost: float = Field(default=3, gt=1)
    """Hold a model that takes over this many times the live model's time or memory to serve."""

    @model_validator(mode="after")
    def _an_error_has_no_floor(self) -> "GateSettings":
        if self.metric == "mae" and self.min_score is not None:
            raise ValueError("a lower error is better, so use gate.max_error, not gate.min_score.")
        return self


class GateContext(Section):
    """What has happened since the live model was judged."""

    changed_spans: list[str] = Field(default_factory=list)
    """Spans that were edited or removed."""
    vouched: bool = False
    """The user has accepted data that was set aside."""
    shortfall: float = 0.0
    """How far the live model is below the best of its predecessors."""
    mistake_spans: list[str] = Field(default_factory=list)
    """Spans whose rows were picked because a model got them wrong."""
    stray_classes: list[str] = Field(default_factory=list)
    """The live model's classes that came of a slip, and may go."""
    other_columns: bool = False
    """The two models read different text columns."""
    warm_start: bool = False
    """The candidate started from the live model's weights."""
    warm_folds: bool = False
    """So did its cross-scoring fits, which say nothing of the rows that those weights know."""
