"""An LSTM that runs a whole sequence in one op."""

import keras
import tensorflow as tf


class FusedLSTM(keras.layers.Layer):
    """Maps [steps, n, width] to the state after every step, [steps, n, units].

    Time comes first, and there must be at least one step. The weights, and how they start, are
    those of `keras.layers.LSTM`. There is no mask: pad at the end, and ignore the states there.
    The op has kernels for CPU and GPU, so an export does not depend on where it was trained.
    """

    def __init__(self, units: int, name: str | None = None) -> None:
        super().__init__(name=name)
        self.units = units

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        gates = 4 * self.units
        self.kernel = self.add_weight((input_shape[-1], gates), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, gates), "orthogonal", name="recurrent_kernel"
        )
        forget_nothing = lambda shape, dtype: tf.repeat([0.0, 1.0, 0.0, 0.0], self.units)  # noqa: E731
        self.bias = self.add_weight((gates,), forget_nothing, name="bias")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        state = tf.zeros([tf.shape(inputs)[1], self.units])
        no_peephole = tf.zeros([self.units])
        # Not BlockLSTMV2, though it has Keras's gate order: TensorFlow 2.21 gives it the gradient
        # of this op, which is wrong for it.
        return tf.raw_ops.BlockLSTM(
            seq_len_max=tf.shape(inputs, out_type=tf.int64)[0],
            x=inputs,
            cs_prev=state,
            h_prev=state,
            w=_in_block_order(tf.concat([self.kernel, self.recurrent_kernel], axis=0)),
            b=_in_block_order(self.bias),
            wci=no_peephole,
            wcf=no_peephole,
            wco=no_peephole,
            forget_bias=0.0,
            cell_clip=-1.0,
        ).h


def _in_block_order(weights: tf.Tensor) -> tf.Tensor:
    input_gate, forget_gate, candidate, output_gate = tf.split(weights, 4, axis=-1)
    return tf.concat([input_gate, candidate, forget_gate, output_gate], axis=-1)
