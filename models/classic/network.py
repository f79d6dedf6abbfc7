"""An encoder, some dense layers and an output."""

import keras
import tensorflow as tf

from reviewflow.models.classic.encoders import Average, MultiHot, Recurrent, dropout
from reviewflow.models.classic.settings import ClassicModel, ClassicText


class ClassicNetwork(keras.layers.Layer):
    """It has as many outputs as the task has score columns: two classes share one."""

    def __init__(self, text: ClassicText, model: ClassicModel, columns: int) -> None:
        super().__init__(name="network")
        self.text, self.model = text, model
        if model.encoder == "multi_hot":
            self.encoder = MultiHot(text)
        else:
            self.encoder = (Average if model.encoder == "average" else Recurrent)(text, model)
        self.hidden = [
            keras.layers.Dense(width, model.activation, name=f"dense_{depth}")
            for depth, width in enumerate(model.dense)
        ]
        self.head = keras.layers.Dense(columns, name="output")
        self.logits(tf.RaggedTensor.from_row_lengths(tf.ones([1], tf.int64), [1]))  # makes weights

    def logits(
        self, ids: tf.RaggedTensor, gates: tf.Tensor | None = None, *, seed: tf.Tensor | None = None
    ) -> tf.Tensor:
        """[n, classes], whatever the number of classes. Training gives a `seed`."""
        vector = self.encoder.encode(ids, gates, seed)
        for depth, layer in enumerate(self.hidden, 1):
            vector = dropout(layer(vector), self.model.dropout, seed, depth)
        logits = self.head(vector)
        return tf.pad(logits, [[0, 0], [1, 0]]) if self.head.units == 1 else logits

    def penalty(self) -> tf.Tensor | float:
        if not self.model.l2:
            return 0.0
        kernels = [layer.kernel for layer in self.hidden or [self.head]]
        return self.model.l2 * sum(tf.reduce_sum(tf.square(kernel)) for kernel in kernels)

    @property
    def word_table(self) -> keras.Variable:
        """The weights that have a row for each id."""
        if isinstance(self.encoder, MultiHot):
            return [*self.hidden, self.head][0].kernel
        return self.encoder.embedding

    @property
    def named_weights(self) -> dict[str, keras.Variable]:
        return {weight.path: weight for weight in self.weights}
