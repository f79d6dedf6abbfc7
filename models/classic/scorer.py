"""A fitted classic network, as the export uses it."""

import tensorflow as tf

from reviewflow.features import TOKENS
from reviewflow.models.classic.network import ClassicNetwork
from reviewflow.models.scorer import ExplainingScorer, Featuriser
from reviewflow.models.training.familiarity import unless_nothing_known
from reviewflow.tasks import ops
from reviewflow.tasks.task import Task
from reviewflow.transform.keys import IDS, UNKNOWN_ID
from reviewflow.transform.preprocessing import Features

_PATH_STEPS = 8


class ClassicScorer(ExplainingScorer):
    def __init__(self, network: ClassicNetwork, task: Task) -> None:
        self.network, self._task = network, task

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return {name: weight.value for name, weight in self.network.named_weights.items()}

    def probabilities(self, features: Features) -> tf.Tensor:
        return self._task.probabilities(self.network.logits(features[IDS]), ops.tensorflow())

    def assess(self, features: Features) -> tuple[tf.Tensor, tf.Tensor]:
        ids = features[IDS]
        return self.probabilities(features), word_familiarity(
            ids.with_values(ids.values != UNKNOWN_ID)
        )

    def explain(
        self, features: Features, chosen: tf.Tensor, featurise: Featuriser
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Integrated gradients of the chosen class's log-odds, as all words fade in together."""
        ids = features[IDS]
        nothing = tf.zeros_like(ids.values, tf.float32)

        def add_step(step: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            gates = nothing + (step + 0.5) / _PATH_STEPS
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(gates)
                odds = self._task.log_odds(self.network.logits(ids, gates), chosen)
            slopes = tf.convert_to_tensor(tape.gradient(odds, gates))
            return step + 1, total + tf.reshape(slopes, [-1]) / _PATH_STEPS

        # oneDNN's gradient of max pooling ends the process when it is given no rows.
        steps = tf.where(ids.nrows() > 0, float(_PATH_STEPS), 0.0)
        # One step at a time, so that it needs little more memory than a prediction.
        _, weights = tf.while_loop(
            lambda step, _: step < steps, add_step, (0.0, nothing), parallel_iterations=1
        )
        return features[TOKENS], ids.with_values(weights)


def word_familiarity(known: tf.RaggedTensor) -> tf.Tensor:
    """The share of each text's words that are known, with one more that is, for short texts."""
    hits = tf.math.unsorted_segment_sum(
        tf.cast(known.values, tf.float32), known.value_rowids(), known.nrows()
    )
    return unless_nothing_known((hits + 1) / tf.cast(known.row_lengths() + 1, tf.float32), hits)
