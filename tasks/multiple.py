"""Any number of tags for each text."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from reviewflow.errors import SettingsError
from reviewflow.features import CHOSEN
from reviewflow.tasks.ops import NUMPY, Array, Ops
from reviewflow.tasks.scores import Metric
from reviewflow.tasks.tags import joined, tags_of
from reviewflow.tasks.task import Task, Weights

if TYPE_CHECKING:
    import tensorflow as tf

# Nearer than this to 0 or 1, float32 can't tell a probability's log-odds.
_MARGIN = 1e-7


class Tags(Task):
    """A target is a row of flags. Probabilities are independent, and weights are thresholds."""

    kind: Literal["multiple"] = "multiple"
    tagged: ClassVar[bool] = True

    def encode(self, labels: Iterable[str]) -> np.ndarray:
        columns = {name: column for column, name in enumerate(self.classes)}
        tags = [[columns[tag] for tag in tags_of(label) if tag in columns] for label in labels]
        targets = np.zeros((len(tags), len(columns)), bool)
        rows = np.repeat(np.arange(len(tags)), [len(row) for row in tags])
        targets[rows, [column for row in tags for column in row]] = True
        return targets

    def decode(self, targets: np.ndarray) -> np.ndarray:
        names = np.array(self.classes, object)
        return np.array([joined(names[row]) for row in targets], object)

    def marks(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def probabilities(self, logits: Array, ops: Ops = NUMPY) -> Array:
        return ops.sigmoid(logits)

    def logits(self, probabilities: Array, log: Array = np.log) -> Array:
        return log(probabilities + _MARGIN) - log(1 - probabilities + _MARGIN)

    def losses(self, marks: "tf.Tensor", logits: "tf.Tensor") -> tuple["tf.Tensor", "tf.Tensor"]:
        import tensorflow as tf

        losses = tf.nn.sigmoid_cross_entropy_with_logits(marks, logits)
        right = tf.reduce_all((logits > 0) == (marks > 0.5), 1)
        return tf.reduce_sum(losses, 1), tf.cast(right, tf.float32)

    def surprise(self, logits: np.ndarray, marks: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, logits) - logits * marks).sum(1)

    def log_odds(self, logits: "tf.Tensor", best: "tf.Tensor") -> "tf.Tensor":
        import tensorflow as tf

        return tf.reduce_sum(logits * tf.one_hot(best, logits.shape[1]), axis=1)

    def answers(self, probabilities: Array, weights: Weights) -> Array:
        return probabilities >= _thresholds(weights)

    def best(self, probabilities: Array, weights: Weights, ops: Ops = NUMPY) -> Array:
        """The likeliest of the chosen tags, or of all if none is chosen."""
        chosen = self.answers(probabilities, weights)
        return ops.argmax(ops.where(chosen, probabilities, probabilities - 2))

    def sureness(self, probabilities: Array, weights: Weights, ops: Ops = NUMPY) -> Array:
        chosen = self.answers(probabilities, weights)
        return ops.product(ops.where(chosen, probabilities, 1 - probabilities))

    def regret(
        self, probabilities: np.ndarray, weights: Weights, answers: np.ndarray
    ) -> np.ndarray:
        differs = answers != self.answers(probabilities, weights)
        return (np.abs(probabilities - _thresholds(weights)) * differs).sum(1)

    def own_outputs(self, probabilities: Array, weights: Weights, ops: Ops) -> dict[str, Array]:
        return {CHOSEN: self.answers(probabilities, weights)}

    def judged_by(self, metric: Metric) -> Metric:
        if metric == "mae":
            raise SettingsError('gate.metric = "mae" is for a scale, and these texts have tags.')
        return "micro_f1" if metric in ("accuracy", "micro_f1") else "macro_f1"


def _thresholds(weights: Weights) -> np.ndarray | float:
    return 0.5 if weights is None else weights
