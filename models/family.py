"""What a family of models is given, and what it hands back for export."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.models.settings import ModelSettings, TrainingSettings
from reviewflow.models.training.log import History
from reviewflow.models.training.replicas import Replicas
from reviewflow.transform.preprocessing import Features
from reviewflow.transform.settings import TextSettings


@dataclass(frozen=True)
class Job:
    examples: str
    """The URI of the transformed rows; read them with `data.read_feature`."""
    transform_graph: str
    text: TextSettings
    model: ModelSettings
    training: TrainingSettings
    classes: list[str]
    metric: str
    """What the gate will judge the model on."""
    report: Callable[[str, float], None]
    """Takes a few words on where training stands, and the fraction done."""
    replicas: Replicas
    base_model: str | None = None
    """The export to start from, if a warm start is wanted and there is one."""
    trial: bool = False
    """Only the validation predictions will be used, so a final refit would be wasted."""


class Scorer(ABC):
    """A fitted model, as graph ops over the outputs of `preprocessing_fn`.

    It may use only ops that stock TensorFlow Serving has, and must take a batch of no rows.
    """

    training_assets: tuple[str, ...] = ()
    """Files of the Transform graph that no signature reads. The export holds them empty."""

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

    def decide(self, probabilities: tf.Tensor) -> tf.Tensor:
        """The class to answer with: int64 [n]."""
        return tf.argmax(probabilities, axis=1)

    @abstractmethod
    def explain(
        self, features: Features, chosen: tf.Tensor
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Each text's tokens, and how far each moved the answer toward its `chosen` class."""


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    history: History
    validation_probabilities: np.ndarray
    """[validation rows, classes], from before any refit on those rows."""
    words: list[str]
    word_vectors: np.ndarray
    """A row for each of `words`, for the Embedding Projector."""


def log_odds(logits: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
    """Of each row's chosen class against all the others: what `Scorer.explain` accounts for."""
    is_chosen = tf.one_hot(chosen, logits.shape[1])
    others = tf.reduce_logsumexp(logits - 1e9 * is_chosen, axis=1)
    return tf.reduce_sum(logits * is_chosen, axis=1) - others
