import keras
import numpy as np
import pytest
import tensorflow as tf

from reviewflow.models.training.lstm import FusedLSTM


def outputs_and_gradients(run, layer, inputs, upstream):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        states = run(inputs)
    sources = [inputs, *(weight.value for weight in layer.weights)]
    return [states, *tape.gradient(states, sources, upstream)]


@pytest.mark.parametrize(
    ("steps", "rows", "same_shapes"), [(9, 5, False), (9, 5, True), (1, 5, True), (9, 70, True)]
)
def test_outputs_and_gradients_are_those_of_keras(steps, rows, same_shapes):
    random = np.random.default_rng(0)
    inputs, upstream = (
        tf.constant(random.normal(size=(steps, rows, width)), tf.float32) for width in (3, 4)
    )
    fused, stock = FusedLSTM(4), keras.layers.LSTM(4, return_sequences=True)
    fused.build(inputs.shape)
    stock.build(inputs.shape)
    np.testing.assert_array_equal(fused.bias, stock.cell.bias)
    weights = [random.normal(size=weight.shape) for weight in stock.weights]
    fused.set_weights(weights)
    stock.set_weights(weights)

    def time_first(inputs):
        return tf.transpose(stock(tf.transpose(inputs, [1, 0, 2])), [1, 0, 2])

    def run_fused(inputs):
        return fused(inputs, same_shapes=same_shapes)

    expected = outputs_and_gradients(time_first, stock, inputs, upstream)
    found = tf.function(outputs_and_gradients, autograph=False)(run_fused, fused, inputs, upstream)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=5e-5)


@pytest.mark.parametrize(("width", "units"), [(3, 4), (4, 3)])
def test_odd_sizes_log_nothing(capfd, width, units):
    assert FusedLSTM(units)(tf.ones([2, 1, width])).shape == (2, 1, units)
    assert "BlockLSTM" not in capfd.readouterr().err
