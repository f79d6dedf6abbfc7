"""One class for each text."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import numpy as np

from reviewflow.errors import SettingsError
from reviewflow.features import NO_CLASS
from reviewflow.tasks.ops import NUMPY, Array, Ops, log_softmax
from reviewflow.tasks.scores import Metric
from reviewflow.tasks.task import LEAST_PROBABILITY, Task, Weights

if TYPE_CHECKING:
    import tensorflow as tf


class SingleLabel(Task):
    """A target is the index of the row's class, or NO_CLASS."""

    kind: Literal["single"] = "single"
    positive: str | None = None
    """With two classes, the one whose probability `regress` gives, if not the second."""

    @property
    def positive_label(self) -> str | None:
        return (self.positive or self.classes[1]) if len(self.classes) == 2 else None

    @property
    def score_columns(self) -> int:
        """Two classes need only one: the second's score, less the first's."""
        return 1 if len(self.classes) == 2 else len(self.classes)

    def encode(self, labels: Iterable[str]) -> np.ndarray:
        columns = {name: column for column, name in enumerate(self.classes)}
        return np.array([columns.get(label, NO_CLASS) for label in labels], np.int64)

    def decode(self, targets: np.ndarray) -> np.ndarray:
        return np.array(self.classes, object)[targets]

    def marks(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, None] == np.arange(len(self.classes))

    def probabilities(self, logits: Array, ops: Ops = NUMPY) -> Array:
        return ops.softmax(logits)

    def logits(self, probabilities: Array, log: Array = np.log) -> Array:
        return log(probabilities + LEAST_PROBABILITY)

    def losses(self, marks: "tf.Tensor", logits: "tf.Tensor") -> tuple["tf.Tensor", "tf.Tensor"]:
        import tensorflow as tf

        right = tf.argmax(logits, 1) == tf.argmax(marks, 1)
        return tf.nn.softmax_cross_entropy_with_logits(marks, logits), tf.cast(right, tf.float32)

    def surprise(self, logits: np.ndarray, marks: np.ndarray) -> np.ndarray:
        return -(log_softmax(logits) * marks).sum(1)

    def log_odds(self, logits: "tf.Tensor", best: "tf.Tensor") -> "tf.Tensor":
        import tensorflow as tf

        is_best = tf.one_hot(best, logits.shape[1])
        others = tf.reduce_logsumexp(logits - 1e9 * is_best, axis=1)
        return tf.reduce_sum(logits * is_best, axis=1) - others

    def merits(self, probabilities: Array, weights: Weights) -> Array:
        """What each answer is expected to be worth."""
        return probabilities if weights is None else probabilities * weights

    def best(self, probabilities: Array, weights: Weights, ops: Ops = NUMPY) -> Array:
        return ops.argmax(self.merits(probabilities, weights))

    def answers(self, probabilities: np.ndarray, weights: Weights) -> np.ndarray:
        return self.best(probabilities, weights)

    def sureness(self, probabilities: Array, weights: Weights, ops: Ops = NUMPY) -> Array:
        return ops.pick(probabilities, self.best(probabilities, weights, ops))

    def regret(
        self, probabilities: np.ndarray, weights: Weights, answers: np.ndarray
    ) -> np.ndarray:
        merits = self.merits(probabilities, weights)
        return merits.max(1) - NUMPY.pick(merits, answers)

    def judged_by(self, metric: Metric) -> Metric:
        if metric == "mae":
            raise SettingsError(
                'gate.metric = "mae" needs labels that are a scale. If they are one, list them '
                "from lowest to highest in labels.order."
            )
        return "accuracy" if metric == "micro_f1" else metric
