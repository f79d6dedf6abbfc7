"""How well a model did on some rows."""

from typing import Literal

from pydantic import BaseModel

Metric = Literal["accuracy", "macro_f1", "balanced_accuracy"]
METRIC_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "balanced_accuracy": "balanced accuracy",
}


def with_interval(accuracy: float, interval: tuple[float, float] | None) -> str:
    return f"{accuracy:.1%}" + (" ({:.1%} to {:.1%})".format(*interval) if interval else "")


class ClassScores(BaseModel):
    rows: int
    precision: float
    recall: float


class SliceScores(BaseModel):
    rows: int
    accuracy: float


class Scores(BaseModel):
    rows: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    """Wilson's, at 95%."""
    macro_f1: float
    balanced_accuracy: float
    classes: dict[str, ClassScores]
    slices: dict[str, dict[str, SliceScores]] = {}
    """By column (`length`, `span` and the user's own), then by value."""
