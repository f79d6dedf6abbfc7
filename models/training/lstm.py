"""An LSTM that runs a whole sequence in one op."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

# Up to this many rows, BlockLSTMGrad spends most of its time on per-step products that are too
# thin to run well.
_THIN_BATCH = 64


class FusedLSTM(keras.layers.Layer):
    """Maps [steps, n, width] to the state after every step, [steps, n, units].

    Time comes first, and there must be at least one step. The weights, and how they start, are
    those of `keras.layers.LSTM`. There is no mask: pad at the end, and ignore the states there.
    The op has kernels for CPU and GPU, so an export does not depend on where it was trained.

    Pass `same_shapes=True` while training on batches that nearly all have one shape. On a CPU, XLA
    then compiles part of the gradient for each shape, so it must never be passed in an export.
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
        open_forget_gate = keras.initializers.Constant(tf.repeat([0.0, 1.0, 0.0, 0.0], self.units))
        self.bias = self.add_weight((gates,), open_forget_gate, name="bias")

    def call(self, inputs: tf.Tensor, same_shapes: bool = False) -> tf.Tensor:
        weights = _in_block_order(tf.concat([self.kernel, self.recurrent_kernel], axis=0))
        bias = _in_block_order(self.bias)
        # On a GPU the op's own gradient is the one to use: XLA would need CUDA's compiler.
        compiled = same_shapes and not tf.config.list_logical_devices("GPU")
        states = _states_with_compiled_gradient if compiled else _states
        if inputs.shape[-1] % 2 == 0 and self.units % 2 == 0:
            return states(inputs, weights, bias)
        # The op logs a warning on every call in which a step has an odd number of values.
        rows = tf.shape(inputs)[1]
        return states(tf.pad(inputs, [[0, 0], [0, rows % 2], [0, 0]]), weights, bias)[:, :rows]


def _in_block_order(weights: tf.Tensor) -> tf.Tensor:
    input_gate, forget_gate, candidate, output_gate = tf.split(weights, 4, axis=-1)
    return tf.concat([input_gate, candidate, forget_gate, output_gate], axis=-1)


def _arguments(inputs: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor) -> dict[str, tf.Tensor]:
    units = bias.shape[0] // 4
    return {
        "seq_len_max": tf.shape(inputs, out_type=tf.int64)[0],
        "x": inputs,
        "w": weights,
        "b": bias,
        **dict.fromkeys(("cs_prev", "h_prev"), tf.zeros([tf.shape(inputs)[1], units])),
        **dict.fromkeys(("wci", "wcf", "wco"), tf.zeros([units])),  # no peepholes
    }


def _forward(arguments: dict[str, tf.Tensor]) -> Any:
    # Not BlockLSTMV2, though it has Keras's gate order: TensorFlow 2.21 gives it the gradient of
    # this op, which is wrong for it.
    return tf.raw_ops.BlockLSTM(**arguments, forget_bias=0.0, cell_clip=-1.0)


def _states(inputs: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return _forward(_arguments(inputs, weights, bias)).h


@tf.custom_gradient
def _states_with_compiled_gradient(
    inputs: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
    arguments = _arguments(inputs, weights, bias)
    kept = _forward(arguments)._asdict()

    def gradients(upstream: tf.Tensor) -> list[tf.Tensor]:
        upstream = tf.convert_to_tensor(upstream)

        def step_by_step() -> list[tf.Tensor]:
            block = tf.raw_ops.BlockLSTMGrad(
                **arguments,
                **kept,
                cs_grad=tf.zeros_like(upstream),
                h_grad=upstream,
                use_peephole=False,
            )
            return [block.x_grad, block.w_grad, block.b_grad]

        return tf.cond(
            tf.shape(inputs)[1] <= _THIN_BATCH,
            lambda: _all_steps_at_once(inputs, weights, kept, upstream),
            step_by_step,
        )

    return kept["h"], gradients


def _all_steps_at_once(
    inputs: tf.Tensor, weights: tf.Tensor, kept: dict[str, tf.Tensor], upstream: tf.Tensor
) -> list[tf.Tensor]:
    """Loops only over what is recurrent; the rest is three large products."""
    width, units = inputs.shape[-1], kept["h"].shape[-1]
    gates = _gate_gradients(kept, tf.transpose(weights[width:]), upstream)
    rows = tf.reshape(gates, [-1, 4 * units])
    of_inputs = tf.matmul(rows, weights[:width], transpose_b=True)
    of_kernel = tf.matmul(tf.reshape(inputs, [-1, width]), rows, transpose_a=True)
    of_recurrent_kernel = tf.matmul(
        tf.reshape(kept["h"][:-1], [-1, units]),
        tf.reshape(gates[1:], [-1, 4 * units]),
        transpose_a=True,
    )
    return [
        tf.reshape(of_inputs, tf.shape(inputs)),
        tf.concat([of_kernel, of_recurrent_kernel], axis=0),
        tf.reduce_sum(rows, axis=0),
    ]


@tf.function(jit_compile=True, autograph=False)
def _gate_gradients(
    kept: dict[str, tf.Tensor], recurrent_transposed: tf.Tensor, upstream: tf.Tensor
) -> tf.Tensor:
    """The gradient at each gate before its activation: [steps, n, 4 * units], in block order."""

    def at(sequence: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        return tf.gather(sequence, step)

    def back(step: tf.Tensor, of_state: tf.Tensor, of_cell: tf.Tensor, gates: Any) -> tuple:
        enter, candidate, forget, leave, squashed_cell = (
            at(kept[name], step) for name in ("i", "ci", "f", "o", "co")
        )
        previous_cell = at(kept["cs"], tf.maximum(step - 1, 0)) * tf.cast(step > 0, tf.float32)
        of_state += at(upstream, step)
        of_cell += of_state * leave * (1 - squashed_cell * squashed_cell)
        of_gates = tf.concat(
            [
                of_cell * candidate * enter * (1 - enter),
                of_cell * enter * (1 - candidate * candidate),
                of_cell * previous_cell * forget * (1 - forget),
                of_state * squashed_cell * leave * (1 - leave),
            ],
            axis=1,
        )
        carried = of_gates @ recurrent_transposed, of_cell * forget
        return step - 1, *carried, gates.write(step, of_gates)

    steps, zeros = tf.shape(upstream)[0], tf.zeros_like(upstream[0])
    start = (steps - 1, zeros, zeros, tf.TensorArray(tf.float32, steps))
    return tf.while_loop(lambda step, *_: step >= 0, back, start)[-1].stack()
