"""A fitted model, as the export uses it."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from reviewflow.cost import Cost
from reviewflow.transform.preprocessing import Features

Featuriser = Callable[[tf.Tensor], Features]
"""The Transform graph, on raw texts."""


class Scorer(ABC):
    """A fitted model, as graph ops over the outputs of `preprocessing_fn`.

    It may use only ops that stock TensorFlow Serving has, and must take a batch of no rows.
    """

    training_assets: tuple[str, ...] = ()
    """Files of the Transform graph that no signature reads. The export holds them empty."""
    answer_weights: np.ndarray | None = None
    """float32 [classes], for the task's decision."""
    pretrained: tuple[str, ...] = ()
    """The names of the encoders in it."""
    cost: Cost = Cost()

    @property
    @abstractmethod
    def variables(self) -> dict[str, tf.Variable]:
        """Every variable that the ops read, by the names that `export.read_variables` gives."""

    @property
    def resources(self) -> list[object]:
        """Lookup tables and assets of its own."""
        return []

    @property
    def parameters(self) -> int:
        return sum(variable.shape.num_elements() for variable in self.variables.values())

    @abstractmethod
    def probabilities(self, features: Features) -> tf.Tensor:
        """float32 [n, classes]."""

    def assess(self, features: Features) -> tuple[tf.Tensor, tf.Tensor]:
        """The probabilities, and how familiar each text is, on any scale on which foreign texts
        are lower. Unless a family says otherwise, all are alike."""
        probabilities = self.probabilities(features)
        return probabilities, tf.zeros_like(probabilities[:, 0])


class ExplainingScorer(Scorer):
    """Its export also gets the `explain` signature."""

    @abstractmethod
    def explain(
        self, features: Features, chosen: tf.Tensor, featurise: Featuriser
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Each text's tokens, and how far each moved the answer toward its `chosen` class."""
