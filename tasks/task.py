"""What a kind of label decides for the rest of the product."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TypeAlias

from reviewflow.section import Section
from reviewflow.tasks.scores import Metric

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    import tensorflow as tf

Weights: TypeAlias = "np.ndarray | None"
"""For each class, how far the decision favours it. None favours none."""


class Task(Section, ABC):
    """Importing one loads no TensorFlow. Only the methods that build graph ops do."""

    classes: list[str]
    """In the order of the `probabilities` columns."""

    @abstractmethod
    def targets(self, labels: "pa.Array") -> "pa.Array":
        """Labels as what a model learns."""

    @abstractmethod
    def probabilities(self, logits: "tf.Tensor") -> "tf.Tensor":
        """[n, classes], from a network's logits."""

    @abstractmethod
    def losses(self, targets: "tf.Tensor", logits: "tf.Tensor") -> tuple["tf.Tensor", "tf.Tensor"]:
        """Each row's loss, and 1 where the logits get it right."""

    @abstractmethod
    def outputs(self, probabilities: "tf.Tensor", weights: Weights) -> dict[str, "tf.Tensor"]:
        """Those of `serving_default`."""

    @abstractmethod
    def answers(self, probabilities: "np.ndarray", weights: Weights) -> "np.ndarray":
        """What the export would answer, in the form of `targets`."""

    @abstractmethod
    def score(self, metric: Metric, targets: "np.ndarray", answers: "np.ndarray") -> float:
        """The metric, where higher is better."""

    @abstractmethod
    def mean_loss(self, targets: "np.ndarray", probabilities: "np.ndarray") -> float:
        """Tells apart models whose answers score alike."""
