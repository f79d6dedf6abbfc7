"""One class for each text."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from reviewflow.decision import decide
from reviewflow.features import CLASSES, LABEL, NO_CLASS, PROBABILITIES, SCORE
from reviewflow.tasks.metrics import metric_of
from reviewflow.tasks.scores import Metric
from reviewflow.tasks.task import Task, Weights

if TYPE_CHECKING:
    import pyarrow as pa
    import tensorflow as tf


class SingleLabel(Task):
    """A target is the index of the row's class, or NO_CLASS."""

    kind: Literal["single"] = "single"
    positive: str | None = None
    """With two classes, the one whose probability `regress` gives, if not the second."""

    @property
    def positive_label(self) -> str | None:
        return (self.positive or self.classes[1]) if len(self.classes) == 2 else None

    def targets(self, labels: "pa.Array") -> "pa.Array":
        import pyarrow as pa
        import pyarrow.compute as pc

        return pc.index_in(labels, pa.array(self.classes)).fill_null(NO_CLASS)

    def probabilities(self, logits: "tf.Tensor") -> "tf.Tensor":
        import tensorflow as tf

        return tf.nn.softmax(logits)

    def losses(self, targets: "tf.Tensor", logits: "tf.Tensor") -> tuple["tf.Tensor", "tf.Tensor"]:
        """`targets` may also be [n, classes] probabilities."""
        import tensorflow as tf

        if targets.shape.rank == 1:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits)
        else:
            losses = tf.nn.softmax_cross_entropy_with_logits(targets, logits)
            targets = tf.argmax(targets, 1)
        return losses, tf.cast(tf.argmax(logits, 1) == targets, tf.float32)

    def outputs(self, probabilities: "tf.Tensor", weights: Weights) -> dict[str, "tf.Tensor"]:
        import tensorflow as tf

        chosen = decide(probabilities, weights, tf.argmax)
        return {
            LABEL: tf.gather(self.classes, chosen),
            SCORE: tf.gather(probabilities, chosen, batch_dims=1),
            PROBABILITIES: probabilities,
            CLASSES: tf.tile([self.classes], [tf.shape(probabilities)[0], 1]),
        }

    def answers(self, probabilities: np.ndarray, weights: Weights) -> np.ndarray:
        return decide(probabilities, weights, np.argmax)

    def score(self, metric: Metric, targets: np.ndarray, answers: np.ndarray) -> float:
        counted = (targets[targets == answers], targets, answers)
        return float(
            metric_of(metric, *(np.bincount(c, minlength=len(self.classes)) for c in counted))
        )

    def mean_loss(self, targets: np.ndarray, probabilities: np.ndarray) -> float:
        right = probabilities[np.arange(len(targets)), targets]
        return float(-np.log(np.maximum(right, 1e-12)).mean())
