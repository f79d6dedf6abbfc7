"""The ways in which a text's ids become one vector.

An encoder takes ragged `ids` and, for explanations, a `gate` for each that scales its word.
A `seed` is given while training, for dropout.
"""

import keras
import tensorflow as tf

from reviewflow.models.classic.settings import ClassicModel, ClassicText
from reviewflow.models.training.lstm import FusedLSTM
from reviewflow.transform.keys import PADDING_ID


def dropout(values: tf.Tensor, rate: float, seed: tf.Tensor | None, layer: int = 0) -> tf.Tensor:
    """Keras's keeps its seed in a variable, which the parts of a batch would race for."""
    if seed is None or not rate:
        return values
    return tf.nn.experimental.stateless_dropout(
        values, rate, seed + tf.constant([layer << 32, 0], tf.int64)
    )


class MultiHot(keras.layers.Layer):
    """1 for each id that the text holds."""

    def __init__(self, text: ClassicText) -> None:
        super().__init__(name="encoder")
        self.width = text.vocabulary_size

    def encode(
        self, ids: tf.RaggedTensor, gates: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        cells, cell_of = tf.unique(ids.value_rowids() * self.width + ids.values)
        if gates is None:
            values = tf.ones_like(cells, tf.float32)
        else:
            values = tf.math.unsorted_segment_mean(gates, cell_of, tf.size(cells))
        flat = tf.math.unsorted_segment_sum(values, cells, ids.nrows() * self.width)
        return tf.reshape(flat, [ids.nrows(), self.width])


class _Embedded(keras.layers.Layer):
    def __init__(self, text: ClassicText, model: ClassicModel) -> None:
        super().__init__(name="encoder")
        self.text, self.model = text, model
        self.embedding = self.add_weight(
            (text.vocabulary_size, model.embedding),
            "uniform",
            trainable=not model.freeze_vectors,
            name="embedding",
        )


class Average(_Embedded):
    """The mean of the words' vectors."""

    def encode(
        self, ids: tf.RaggedTensor, gates: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        # A sparse product never holds a vector for each token.
        words = tf.SparseTensor(
            tf.stack([ids.value_rowids(), ids.values], axis=1),
            tf.ones_like(ids.values, tf.float32) if gates is None else gates,
            [ids.nrows(), self.text.vocabulary_size],
        )
        total = tf.sparse.sparse_dense_matmul(words, self.embedding.value)
        lengths = tf.cast(ids.row_lengths(), tf.float32)[:, None]
        if self.model.mask:
            mean = total / tf.maximum(lengths, 1.0)
        else:
            padding = (self.text.length - lengths) * self.embedding[PADDING_ID]
            mean = (total + padding) / self.text.length
        return dropout(mean, self.model.embedding_dropout, seed)


class Recurrent(_Embedded):
    """The last state of a stack of recurrent layers, with an optional convolution before them."""

    def __init__(self, text: ClassicText, model: ClassicModel) -> None:
        super().__init__(text, model)
        directions = ("forward", "backward") if model.bidirectional else ("forward",)
        self.stack = [
            [_cell(model.cell, units, f"{model.cell}_{depth}_{way}") for way in directions]
            for depth, units in enumerate(model.units)
        ]
        self.compiles_gradient = False
        self.convolution = None
        if model.conv_filters:
            self.convolution = keras.layers.Conv1D(
                model.conv_filters, model.conv_width, activation="relu", name="convolution"
            )

    def encode(
        self, ids: tf.RaggedTensor, gates: tf.Tensor | None, seed: tf.Tensor | None
    ) -> tf.Tensor:
        lengths = ids.row_lengths()
        steps = self._steps(lengths)
        padded = self._pad(ids, steps, PADDING_ID)
        inputs = tf.gather(self.embedding.value, padded)
        if gates is not None:
            inputs *= self._pad(ids.with_values(gates), steps, 1.0)[..., None]
        inputs = dropout(inputs, self.model.embedding_dropout, seed)
        if self.convolution:
            if self.model.mask:
                inputs *= tf.cast(padded != PADDING_ID, tf.float32)[..., None]
            inputs = self.convolution(_swap(inputs))
            inputs = _swap(tf.nn.max_pool1d(inputs, *[self.model.conv_pool] * 2, "VALID"))
            lengths = -(-lengths // self.model.conv_pool)
        return self._read(inputs, lengths if self.model.mask else None, training=seed is not None)

    def _steps(self, lengths: tf.Tensor) -> tf.Tensor:
        """With a mask, a batch is only as long as its longest text."""
        window = self.model.conv_width + self.model.conv_pool - 1 if self.convolution else 1
        if self.model.mask:
            return tf.maximum(tf.reduce_max(lengths), 1) + window - 1
        return tf.constant(max(self.text.length, window), tf.int64)

    def _pad(self, rows: tf.RaggedTensor, steps: tf.Tensor, filler: float) -> tf.Tensor:
        """[steps, n]"""
        padded = rows.to_tensor(filler, shape=tf.stack([rows.nrows(), steps]))
        if self.text.pad == "start" and not self.model.mask:
            places = (tf.range(steps) + rows.row_lengths()[:, None]) % steps
            padded = tf.gather(padded, places, batch_dims=1)
        return tf.transpose(padded)

    def _read(self, inputs: tf.Tensor, lengths: tf.Tensor | None, training: bool) -> tf.Tensor:
        same_shapes = training and self.compiles_gradient
        for forward, *backward in self.stack:
            states = [forward(inputs, same_shapes=same_shapes)]
            states += [
                cell(_reverse(inputs, lengths), same_shapes=same_shapes) for cell in backward
            ]
            if forward is not self.stack[-1][0]:
                inputs = tf.concat([states[0], *(_reverse(s, lengths) for s in states[1:])], -1)
        return tf.concat([_last(direction, lengths) for direction in states], axis=-1)


class _TimeFirst(keras.layers.Layer):
    """A Keras recurrent layer with the interface of FusedLSTM."""

    def __init__(self, layer: keras.layers.RNN, name: str) -> None:
        super().__init__(name=name)
        self.layer = layer

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.layer.build((None, None, input_shape[-1]))

    def call(self, inputs: tf.Tensor, same_shapes: bool = False) -> tf.Tensor:
        return _swap(self.layer(_swap(inputs)))


def _cell(kind: str, units: int, name: str) -> keras.layers.Layer:
    if kind == "lstm":
        return FusedLSTM(units, name)
    if kind == "gru":
        # With a GPU in sight, Keras would trace a cuDNN op that a CPU server cannot run.
        layer = keras.layers.GRU(units, return_sequences=True, use_cudnn=False, name=kind)
    else:
        layer = keras.layers.SimpleRNN(units, return_sequences=True, name=kind)
    return _TimeFirst(layer, name)


def _swap(sequences: tf.Tensor) -> tf.Tensor:
    return tf.transpose(sequences, [1, 0, 2])


def _reverse(sequences: tf.Tensor, lengths: tf.Tensor | None) -> tf.Tensor:
    if lengths is None:
        return tf.reverse(sequences, [0])
    return tf.reverse_sequence(sequences, lengths, seq_axis=0, batch_axis=1)


def _last(states: tf.Tensor, lengths: tf.Tensor | None) -> tf.Tensor:
    """The state at each text's end; zeros for an empty text."""
    if lengths is None:
        return states[-1]
    rows = tf.range(tf.size(lengths, tf.int64))
    last = tf.gather_nd(states, tf.stack([tf.maximum(lengths - 1, 0), rows], axis=1))
    return last * tf.cast(lengths > 0, tf.float32)[:, None]
