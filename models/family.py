"""What a family of models must provide. Importing a family loads no TensorFlow."""

from typing import TYPE_CHECKING, Any, Protocol

from reviewflow.section import Section

if TYPE_CHECKING:
    import tensorflow as tf

    from reviewflow.models.job import Fitted, Job
    from reviewflow.tasks.task import Task
    from reviewflow.transform.preprocessing import Features


class FamilyFeatures(Protocol):
    """The module that makes a family's part of `preprocessing_fn`."""

    ANALYSED_SPLITS: tuple[str, ...]
    """The splits that analyzers see, where the data has them."""
    TRANSFORMED_SPLITS: tuple[str, ...]
    """The splits that are written for the Trainer."""
    SERVING_ONLY: tuple[str, ...]
    """Features that the export needs and the Trainer does not, so they are not written."""

    def features(self, inputs: dict[str, "tf.Tensor"], text: Any, task: "Task") -> "Features":
        """Dense or ragged features of int64, float32 or string, with a row for each text."""


class Family(Protocol):
    title: str
    """As a message names it."""
    sections: dict[str, type[Section]]
    """The part of `text`, `model` and `training` that it reads."""

    def check(self, model: Any) -> None:
        """Raise SettingsError for a value of a common setting that it can't honour."""

    def search_space(self, training: Any) -> dict[str, list[Any]]:
        """What the Tuner tries unasked. Each list starts with the present value."""

    def features(self) -> FamilyFeatures: ...

    def fit(self, job: "Job") -> "Fitted": ...


def rates_around(rate: float | None, usual: float) -> list[float | None]:
    return [rate, *(float(f"{(rate or usual) * factor:.2g}") for factor in (3, 0.3))]


def epochs_around(epochs: int | None) -> list[int | None]:
    return [epochs, 2 * epochs] if epochs else [None, 2, 4]
