"""How well a model did on some rows."""

from typing import Literal

from pydantic import BaseModel

Metric = Literal["accuracy", "macro_f1", "balanced_accuracy", "micro_f1", "mae"]
METRIC_NAMES: dict[Metric, str] = {
    "accuracy": "accuracy",
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "balanced_accuracy": "balanced accuracy",
    "mae": "mean absolute error",
}
Interval = tuple[float, float]
"""At 95%."""


def figure(value: float, metric: Metric = "accuracy") -> str:
    return f"{value:.3f}" if metric == "mae" else f"{value:.1%}"


def with_interval(value: float, interval: Interval | None, metric: Metric = "accuracy") -> str:
    ends = " to ".join(figure(end, metric) for end in interval or ())
    return figure(value, metric) + (f" ({ends})" if ends else "")


class ClassScores(BaseModel):
    rows: int
    precision: float
    recall: float


class SliceScores(BaseModel):
    rows: int
    accuracy: float


Slices = dict[str, dict[str, SliceScores]]


class Figures(BaseModel):
    """What is said of a model beside its accuracy, where it applies."""

    micro_f1: float | None = None
    """Only for tags."""
    micro_f1_interval: Interval | None = None
    mae: float | None = None
    """Only for a scale: the mean distance between label and answer."""
    mae_interval: Interval | None = None
    coverage: float | None = None
    """The share of answers that are confident."""
    confident_accuracy: float | None = None
    confident_accuracy_interval: Interval | None = None

    @property
    def figures(self) -> "Figures":
        return Figures(**{name: getattr(self, name) for name in Figures.model_fields})


class Scores(Figures):
    rows: int
    accuracy: float
    """With tags, the share of rows on which every tag is right."""
    accuracy_interval: Interval
    macro_f1: float
    balanced_accuracy: float
    classes: dict[str, ClassScores]
    slices: Slices = {}
    """By column (`length`, `span` and the user's own), then by value."""
