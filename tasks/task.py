"""What a kind of label decides for the rest of the product."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from reviewflow.section import Section
from reviewflow.tasks.ops import NUMPY, Array, Ops
from reviewflow.tasks.scores import Metric

if TYPE_CHECKING:
    import tensorflow as tf

Weights: TypeAlias = np.ndarray | None
"""What a decision is tuned by, for each class: how far it is favoured, or a tag's threshold."""
LEAST_PROBABILITY = 1e-30


class Task(Section, ABC):
    """Labels are strings. A model learns them as targets, which are arrays with a row for each.

    Importing a task loads no TensorFlow.
    """

    tagged: ClassVar[bool] = False
    classes: list[str]
    """In the order of the `probabilities` columns."""

    def __hash__(self) -> int:
        return hash(tuple(self.classes))

    @property
    def positive_label(self) -> str | None:
        """The class whose probability `regress` gives, if it has that signature."""
        return None

    @property
    def score_columns(self) -> int:
        """How many scores a model must give for a text."""
        return len(self.classes)

    # Labels

    @abstractmethod
    def encode(self, labels: Iterable[str]) -> np.ndarray:
        """Labels as targets."""

    @abstractmethod
    def decode(self, targets: np.ndarray) -> np.ndarray:
        """Targets as labels."""

    @abstractmethod
    def marks(self, targets: np.ndarray) -> np.ndarray:
        """bool [n, classes]: the classes that each row has."""

    # Learning

    @property
    def emphasis(self) -> np.ndarray | None:
        """[classes, classes], to multiply a member's scores by, if classes have neighbours."""
        return None

    @abstractmethod
    def probabilities(self, logits: Array, ops: Ops = NUMPY) -> Array:
        """[n, classes]"""

    @abstractmethod
    def logits(self, probabilities: Array, log: Array = np.log) -> Array:
        """The inverse of `probabilities`."""

    @abstractmethod
    def losses(self, marks: "tf.Tensor", logits: "tf.Tensor") -> tuple["tf.Tensor", "tf.Tensor"]:
        """Each row's loss, and 1 where the logits get it right. `marks` may be probabilities."""

    @abstractmethod
    def surprise(self, logits: np.ndarray, marks: np.ndarray) -> np.ndarray:
        """Each row's negative log-likelihood. Its slope is `probabilities` less `marks`."""

    @abstractmethod
    def log_odds(self, logits: "tf.Tensor", best: "tf.Tensor") -> "tf.Tensor":
        """Of each row's `best` class: what `explain` accounts for."""

    # Deciding

    @abstractmethod
    def best(self, probabilities: Array, weights: Weights, ops: Ops = NUMPY) -> Array:
        """The column of each row's one best answer."""

    @abstractmethod
    def answers(self, probabilities: np.ndarray, weights: Weights) -> np.ndarray:
        """What the export would answer, as targets."""

    @abstractmethod
    def sureness(self, probabilities: Array, weights: Weights, ops: Ops = NUMPY) -> Array:
        """The probability that each row's whole answer is right."""

    @abstractmethod
    def regret(
        self, probabilities: np.ndarray, weights: Weights, answers: np.ndarray
    ) -> np.ndarray:
        """How much each of `answers` is expected to lose to the best one, as a share of a row."""

    def own_outputs(self, probabilities: Array, weights: Weights, ops: Ops) -> dict[str, Array]:
        """What `serving_default` gives for this kind alone."""
        return {}

    # Scoring

    @abstractmethod
    def judged_by(self, metric: Metric) -> Metric:
        """What `gate.metric` means for this kind. Raises SettingsError if nothing."""

    def mean_loss(self, targets: np.ndarray, probabilities: np.ndarray) -> float:
        """Tells apart models whose answers score alike."""
        return float(self.surprise(self.logits(probabilities), self.marks(targets)).mean())
