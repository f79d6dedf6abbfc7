"""One class for each text, where the classes are steps of a scale."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from reviewflow.features import EXPECTED
from reviewflow.tasks.ops import Array, Ops
from reviewflow.tasks.scales import number_in
from reviewflow.tasks.scores import Metric
from reviewflow.tasks.single import SingleLabel
from reviewflow.tasks.task import Weights

if TYPE_CHECKING:
    import tensorflow as tf

_ALONG, _ACROSS = 2.0, 0.45


class Scale(SingleLabel):
    kind: Literal["ordered"] = "ordered"  # type: ignore[assignment]
    values: list[float]
    """Each class's place on the scale. The columns of an older model need not be in that order."""
    median: bool = False
    """Answer with the class that is expected to be nearest, not the one likeliest to be right."""

    @property
    def extent(self) -> float:
        return max(self.values) - min(self.values)

    @property
    def steps(self) -> np.ndarray:
        """The values, centred and scaled to length 1."""
        centred = np.array(self.values) - np.mean(self.values)
        return centred / np.linalg.norm(centred)

    @property
    def emphasis(self) -> np.ndarray | None:
        """Every row teaches which way is up the scale, so that is trusted most."""
        if self.score_columns == 1:
            return None
        along = np.outer(self.steps, self.steps)
        return (_ALONG * along + _ACROSS * (np.eye(len(along)) - along)).astype(np.float32)

    def losses(self, marks: "tf.Tensor", logits: "tf.Tensor") -> tuple["tf.Tensor", "tf.Tensor"]:
        """With the ranked probability score, by which a far miss costs more than a near one."""
        import tensorflow as tf

        losses, right = super().losses(marks, logits)
        at_most = np.less_equal.outer(self.values, self.values).astype(np.float32)
        return losses + tf.reduce_sum(((tf.nn.softmax(logits) - marks) @ at_most) ** 2, 1), right

    def distance(self, label: str, answer: str) -> float:
        """A label that has no place on the scale is as far off as can be."""
        values = dict(zip(self.classes, self.values, strict=True))
        numeric = all(number_in(name) == value for name, value in values.items())
        one, other = (values.get(n, number_in(n) if numeric else None) for n in (label, answer))
        return self.extent if one is None or other is None else abs(one - other)

    def merits(self, probabilities: Array, weights: Weights) -> Array:
        if not self.median:
            return super().merits(probabilities, weights)
        values = np.array(self.values, np.float32)
        return probabilities @ (1 - np.abs(values - values[:, None]) / np.float32(self.extent))

    def own_outputs(self, probabilities: Array, weights: Weights, ops: Ops) -> dict[str, Array]:
        return {EXPECTED: (probabilities @ np.array(self.values, np.float32)[:, None])[:, 0]}

    def judged_by(self, metric: Metric) -> Metric:
        return metric if metric == "mae" else super().judged_by(metric)
