"""Times an epoch of a preset, or of the same network and batch size in stock Keras.

Both are timed over the same batches, after a pass that traces and compiles. The median of three
such timings is scaled to an epoch over the whole file.
"""

import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from reviewflow.corpus.reader import read_corpus
from reviewflow.quiet import chatter_to
from reviewflow.settings.schema import Settings, load_settings
from reviewflow.tasks.single import SingleLabel

FILES = {"lstm": "imdb/train.csv.gz", "stacked-bilstm": "nsmc/ratings_train.txt"}
_BATCHES = 64
Pass = Callable[[], object]


def ours(settings: Settings, ids: list[np.ndarray], labels: np.ndarray) -> Pass:
    from reviewflow.memory import reusing_memory
    from reviewflow.models.classic.learner import ClassicLearner
    from reviewflow.models.classic.network import ClassicNetwork
    from reviewflow.models.training.data import Ragged
    from reviewflow.models.training.replicas import Replicas

    learner = ClassicLearner(
        ClassicNetwork(settings.text, settings.model, 1),
        SingleLabel(classes=["0", "1"]),
        settings.training,
        np.ones(2),
        settings.training.batch_size or 32,
        Replicas(),
    )
    texts = Ragged.from_lengths(np.concatenate(ids), np.array([len(row) for row in ids]))
    return reusing_memory()(lambda: list(learner.epoch(texts, labels)))


def stock(settings: Settings, ids: list[np.ndarray], labels: np.ndarray) -> Pass:
    import keras
    from keras import layers

    text, model, training = settings.text, settings.model, settings.training
    network = keras.Sequential()
    network.add(layers.Embedding(text.vocabulary_size, model.embedding, mask_zero=model.mask))
    if model.embedding_dropout:
        network.add(layers.Dropout(model.embedding_dropout))
    for depth, units in enumerate(model.units, 1):
        lstm = layers.LSTM(units, return_sequences=depth < len(model.units))
        network.add(layers.Bidirectional(lstm) if model.bidirectional else lstm)
    for width in model.dense:
        network.add(layers.Dense(width, model.activation))
    network.add(layers.Dense(1, "sigmoid"))
    optimizer = keras.optimizers.Adam(training.learning_rate or 1e-3)
    network.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
    padded = keras.utils.pad_sequences(ids, text.length, padding="post")
    return lambda: network.fit(padded, labels, training.batch_size, verbose=0)


def epoch_seconds(side: Callable[..., Pass], preset: str, file: Path) -> float:
    settings = load_settings(preset=preset)
    corpus = read_corpus([str(file)], settings.data, settings.labels)
    rows = [row for batch in corpus.batches() for row in batch.to_pylist()]
    count = min(len(rows), _BATCHES * (settings.training.batch_size or 32))
    sample = [rows[row] for row in np.random.default_rng(0).permutation(len(rows))[:count]]
    with chatter_to(None):
        ids = _ids([row["text"] for row in sample], settings)
        one_pass = side(settings, ids, np.array([int(row["label"]) for row in sample]))
        one_pass()
        return float(np.median(timeit.repeat(one_pass, number=1, repeat=3))) * len(rows) / count


def _ids(texts: list[str], settings: Settings) -> list[np.ndarray]:
    """Hashed rather than looked up, which changes neither lengths nor cost."""
    import tensorflow as tf

    from reviewflow.models.classic.words import split_words

    tokens = split_words(tf.constant(texts), settings.text)[:, : settings.text.length]
    ids = 1 + tf.strings.to_hash_bucket_fast(tokens, settings.text.vocabulary_size - 1)
    return [np.array(row, np.int32) for row in ids.to_list()]
