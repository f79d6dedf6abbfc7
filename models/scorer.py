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
    """float32 [classes], if the decision is to favour some."""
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


class ExplainingScorer(Scorer):
    """Its export also gets the `explain` signature."""

    @abstractmethod
    def explain(
        self, features: Features, chosen: tf.Tensor, featurise: Featuriser
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Each text's tokens, and how far each moved the answer toward its `chosen` class."""


def log_odds(logits: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
    """Of each row's chosen class against all the others: what `explain` accounts for."""
    is_chosen = tf.one_hot(chosen, logits.shape[1])
    others = tf.reduce_logsumexp(logits - 1e9 * is_chosen, axis=1)
    return tf.reduce_sum(logits * is_chosen, axis=1) - others
