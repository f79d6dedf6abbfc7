"""An epoch of two presets, beside the same network and batch size in stock Keras.

    python -m benchmarks.epoch DATA    # DATA holds imdb/train.csv.gz and nsmc/ratings_train.txt

Each side runs in a process of its own. Both are timed over the same number of batches, after a
pass that traces and compiles, and the time is scaled to an epoch over the whole file.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from reviewflow.corpus.reader import read_corpus
from reviewflow.pipeline.settings import Settings, load_settings
from reviewflow.quiet import chatter_to

FILES = {"lstm": "imdb/train.csv.gz", "stacked-bilstm": "nsmc/ratings_train.txt"}
Pass = Callable[[], object]


def ours(settings: Settings, ids: list[np.ndarray], labels: np.ndarray) -> Pass:
    from reviewflow.components.trainer.classic.learner import Learner
    from reviewflow.components.trainer.classic.network import Network
    from reviewflow.components.trainer.data import Ragged
    from reviewflow.components.trainer.memory import reusing_memory
    from reviewflow.components.trainer.replicas import Replicas

    learner = Learner(
        Network(settings.text, settings.model, 2), settings.training, np.ones(2), Replicas()
    )
    texts = Ragged.from_lengths(np.concatenate(ids), np.array([len(row) for row in ids]))
    return reusing_memory()(
        lambda: list(learner.epoch(texts, labels, settings.training.batch_size or 32))
    )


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


def epoch_seconds(side: Callable[..., Pass], preset: str, file: Path, batches: int) -> np.ndarray:
    """Wall and CPU seconds."""
    settings = load_settings(preset=preset)
    corpus = read_corpus([str(file)], settings.data, settings.labels)
    rows = [row for batch in corpus.batches() for row in batch.to_pylist()]
    count = min(len(rows), batches * (settings.training.batch_size or 32))
    sample = [rows[row] for row in np.random.default_rng(0).permutation(len(rows))[:count]]
    with chatter_to(None):
        ids = _ids([row["text"] for row in sample], settings)
        one_pass = side(settings, ids, np.array([int(row["label"]) for row in sample]))
        one_pass()
        start = _clocks()
        one_pass()
        return (_clocks() - start) * len(rows) / count


def _ids(texts: list[str], settings: Settings) -> list[np.ndarray]:
    """Hashed rather than looked up, which changes neither lengths nor cost."""
    import tensorflow as tf

    from reviewflow.transform.words import split_words

    tokens = split_words(tf.constant(texts), settings.text)[:, : settings.text.length]
    ids = 1 + tf.strings.to_hash_bucket_fast(tokens, settings.text.vocabulary_size - 1)
    return [np.array(row, np.int32) for row in ids.to_list()]


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--batches", type=int, default=64, help="how many to time")
    arguments = parser.parse_args()

    print("| One epoch | Stock Keras, s | reviewflow, s | Faster by | In CPU time |")
    print("|---|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh_process:
        for preset, file in FILES.items():
            work = (preset, arguments.data / file, arguments.batches)
            keras, own = (
                fresh_process.submit(epoch_seconds, side, *work).result() for side in (stock, ours)
            )
            wall, cpu = keras / own
            print(f"| `{preset}` | {keras[0]:.1f} | {own[0]:.1f} | {wall:.1f}x | {cpu:.1f}x |")


if __name__ == "__main__":
    main()
