import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from reviewflow.errors import SettingsError
from reviewflow.models.classic.network import ClassicNetwork
from reviewflow.models.classic.scorer import ClassicScorer
from reviewflow.tasks.single import SingleLabel
from tests.trainer.stages import settings_of

TEXTS = [[2, 3, 1, 3, 9, 8, 7, 4, 4, 5, 6, 2], [5], [], [4, 6, 6, 2, 7]]
LENGTH, WORDS = 12, 10


def ragged(texts):
    return tf.ragged.constant(texts, tf.int64, ragged_rank=1)


def network_of(preset, classes=3, **overrides):
    settings = settings_of(preset, text__vocabulary_size=WORDS, text__length=LENGTH, **overrides)
    network = ClassicNetwork(settings.text, settings.model, 1 if classes == 2 else classes)
    random = np.random.default_rng(0)
    network.set_weights([random.normal(0, 0.3, weight.shape) for weight in network.weights])
    return network


def bidirectional(layer):
    return [layers.Bidirectional(layer(5, return_sequences=more)) for more in (True, False)]


def embedding(width, mask=False):
    return layers.Embedding(WORDS, width, mask_zero=mask)


SMALL_STACK = {"model__units": [5, 5], "model__dense": []}
# A preset, its changes, and the same network in stock layers, less the output.
TWINS = {
    "masked": (
        "lstm",
        {},
        lambda: [embedding(32, True), layers.LSTM(32), layers.Dense(32, "relu")],
    ),
    "padded first": ("lstm-dropout", {}, lambda: [embedding(64), layers.LSTM(70)]),
    "convolution": (
        "conv-lstm",
        {},
        lambda: [
            embedding(64),
            layers.Conv1D(64, 5, activation="relu"),
            layers.MaxPooling1D(4),
            layers.LSTM(70),
        ],
    ),
    "both ways": (
        "stacked-bilstm",
        SMALL_STACK,
        lambda: [embedding(16), *bidirectional(layers.LSTM)],
    ),
    "both ways, masked gru": (
        "stacked-bilstm",
        SMALL_STACK | {"model__mask": True, "model__cell": "gru"},
        lambda: [embedding(16, True), *bidirectional(layers.GRU)],
    ),
    "simple rnn, bottleneck": (
        "lstm-dropout",
        {"model__cell": "simple_rnn", "model__dense": [4, 8], "model__activation": "tanh"},
        lambda: [embedding(64), layers.SimpleRNN(70), *(layers.Dense(n, "tanh") for n in (4, 8))],
    ),
    "average": ("embedding-linear", {}, lambda: [embedding(300), layers.GlobalAveragePooling1D()]),
    "multi-hot": (
        "bag-of-words",
        {},
        lambda: [
            layers.CategoryEncoding(WORDS, "multi_hot"),
            layers.Lambda(lambda hot: hot * (np.arange(WORDS) > 0).astype("float32")),
            layers.Dense(50, "sigmoid"),
        ],
    ),
}


@pytest.mark.parametrize(
    ("preset", "classes", "parameters"),
    [
        ("lstm", 2, 169_409),
        ("lstm-dropout", 2, 1_317_871),
        ("conv-lstm", 2, 1_338_415),
        ("bag-of-words", 2, 500_101),
        ("mlp", 2, 160_305),
        ("mlp-topics", 46, 647_214),
        ("embedding-linear", 2, 3_000_301),
        ("stacked-bilstm", 2, 304_961),
    ],
)
def test_parameter_counts_are_the_recipes(preset, classes, parameters):
    settings = settings_of(preset)
    assert (
        ClassicScorer(
            ClassicNetwork(settings.text, settings.model, 1 if classes == 2 else classes), None
        ).parameters
        == parameters
    )


@pytest.mark.filterwarnings("ignore:.*with a mask attached")
@pytest.mark.parametrize("name", TWINS)
def test_a_network_answers_as_its_twin_in_stock_keras(name):
    preset, overrides, make_layers = TWINS[name]
    network = network_of(preset, **overrides)
    assert len(network.named_weights) == len(network.weights)
    side = "pre" if network.text.pad == "start" else "post"
    padded = keras.utils.pad_sequences(TEXTS, LENGTH, padding=side)
    inputs = outputs = keras.Input([LENGTH], dtype="int32")
    for layer in [*make_layers(), layers.Dense(3)]:
        # Keras 3.16 does not hand a mask from one recurrent layer to the next.
        masked = network.model.mask and isinstance(layer, layers.Bidirectional)
        outputs = layer(outputs, mask=keras.ops.not_equal(inputs, 0)) if masked else layer(outputs)
    twin = keras.Model(inputs, outputs)
    # A convolution is made after the recurrent layers that it feeds.
    place = {"encoder": 0, "convolution": 1}
    ordered = sorted(network.weights, key=lambda weight: place.get(weight.path.split("/")[0], 2))
    twin.set_weights([weight.numpy() for weight in ordered])
    np.testing.assert_allclose(network.logits(ragged(TEXTS)), twin(padded), atol=1e-4)


@pytest.mark.parametrize(
    ("preset", "overrides"),
    [
        ("lstm", {"model__bidirectional": True, "text__pad": "start"}),
        ("conv-lstm", {"model__mask": True, "model__bidirectional": True}),
        ("conv-lstm", {"model__conv_width": 20}),
        ("embedding-linear", {"model__mask": True}),
        ("mlp", {}),
    ],
)
def test_a_score_does_not_depend_on_the_rest_of_the_batch(preset, overrides):
    network = network_of(preset, **overrides)
    alone = [network.logits(ragged([text]))[0] for text in TEXTS]
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(network.logits(ragged(TEXTS)), alone, atol=1e-5)


@pytest.mark.parametrize(
    ("preset", "key"),
    [
        ("lstm", "model__embedding_dropout"),
        ("embedding-linear", "model__embedding_dropout"),
        ("mlp", "model__dropout"),
    ],
)
def test_dropout_acts_only_in_training(preset, key):
    plain, dropping = network_of(preset), network_of(preset, **{key: 0.5})
    texts = ragged(TEXTS)
    np.testing.assert_array_equal(
        dropping.logits(texts), plain.logits(texts, seed=tf.constant([0, 1], tf.int64))
    )
    assert not np.allclose(
        dropping.logits(texts, seed=tf.constant([0, 1], tf.int64)), plain.logits(texts)
    )


def test_l2_penalises_the_dense_layers():
    network = network_of("mlp", model__l2=0.001)
    squares = sum((layer.kernel.numpy() ** 2).sum() for layer in network.hidden)
    assert float(network.penalty()) == pytest.approx(0.001 * squares, rel=1e-4)


@pytest.mark.parametrize("preset", ["lstm-dropout", "embedding-linear", "bag-of-words"])
def test_explanations_add_up_to_what_the_words_changed(preset):
    network, ids = network_of(preset, classes=2), ragged(TEXTS)
    chosen = tf.constant([1, 0, 1, 1], tf.int64)
    _, weights = ClassicScorer(network, SingleLabel(classes=["a", "b"])).explain(
        {"ids": ids, "tokens": ids}, chosen, None
    )
    without_words = network.logits(ids, tf.zeros_like(ids.values, tf.float32))
    change = (network.logits(ids) - without_words)[:, 1] * [1, -1, 1, 1]
    np.testing.assert_allclose(tf.reduce_sum(weights, axis=1), change, atol=0.03)
    assert np.abs(change).max() > 0.1


@pytest.mark.parametrize(
    "overrides",
    [{"model__freeze_vectors": True}, {"model__vectors": "v.txt"}, {"model__conv_filters": 8}],
)
def test_parts_that_do_not_fit_together_are_refused(overrides):
    with pytest.raises(SettingsError, match="model: "):
        settings_of("mlp", **overrides)
