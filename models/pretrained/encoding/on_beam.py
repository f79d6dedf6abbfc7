"""Runs the encoders over the transformed rows that are not in the cache."""

from collections.abc import Callable
from dataclasses import dataclass

import apache_beam as beam
import numpy as np
import tensorflow as tf

from reviewflow import progress
from reviewflow.features import FOLD, KEY, NO_FOLD, TRAIN, VALIDATION
from reviewflow.models.pretrained.checkpoint import Architecture
from reviewflow.models.pretrained.encoder import encoder_of
from reviewflow.models.pretrained.encoding.sample import Candidates, Sample, draw
from reviewflow.models.pretrained.encoding.stored import Cache, Encodings, read_arrays, write_arrays
from reviewflow.models.pretrained.features import subwords_key
from reviewflow.models.pretrained.source import Reading, Source
from reviewflow.models.pretrained.subwords.windows import shortened
from reviewflow.models.training.data import Ragged, read_feature
from reviewflow.models.training.truth import read_targets, strata
from reviewflow.storage import Location, locate, remove_folder
from reviewflow.tasks.task import Task

_LABELLED = [TRAIN, VALIDATION]
# A second or two of work.
_SUBWORDS_PER_BATCH = 6_000


@dataclass(frozen=True)
class _Batch:
    source: Source
    ids: np.ndarray
    lengths: np.ndarray
    output: str
    news: tuple[str, float]


def encode_rows(
    examples: str,
    reading: Reading,
    task: Task,
    cache: Location,
    new_pipeline: Callable[[], beam.Pipeline],
) -> None:
    """Add the Encodings to Transform's output at `examples`."""
    subwords = [
        read_feature(examples, _LABELLED, subwords_key(number), np.int32)
        for number in range(len(reading.sources))
    ]
    sample, scratch, vectors = _sample(examples, reading, task, subwords), f"{examples}/scratch", []
    for source, ids in zip(reading.sources, subwords, strict=True):
        texts, store = _texts(ids.take(sample.rows), sample.window), Cache(cache, source)
        keys, known = [Cache.key(text) for text in texts], store.read()
        # By length, so that attention pads little.
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        if order := sorted(new, key=lambda key: len(new[key])):
            batches = _batches(source, [new[key] for key in order], scratch)
            with new_pipeline() as pipeline:
                _ = pipeline | beam.Create(batches) | "Encode" >> beam.Map(_encode)
            made = np.concatenate([read_arrays(locate(one.output))["vectors"] for one in batches])
            known |= dict(zip(order, made, strict=True))
            remove_folder(locate(scratch))
        vectors.append(np.stack([known[key] for key in keys]))
        store.write(keys, vectors[-1])
    Encodings(sample, vectors).write(examples)


def _sample(examples: str, reading: Reading, task: Task, subwords: list[Ragged]) -> Sample:
    keys, folds = (read_feature(examples, _LABELLED, name, np.int64).values for name in (KEY, FOLD))
    labels = strata(task, read_targets(examples, _LABELLED, task))
    validating = np.arange(len(keys)) >= len(read_feature(examples, [TRAIN], KEY, np.int64))
    lengths = np.stack([ids.lengths for ids in subwords])
    candidates = Candidates(keys, labels, validating, lengths, bool((folds != NO_FOLD).any()))
    costs = [Architecture.read(source.folder()).operations_per_token for source in reading.sources]
    return draw(candidates, np.array(costs, float), reading.budget)


def _texts(ids: Ragged, window: int) -> list[np.ndarray]:
    rows = shortened(tf.RaggedTensor.from_row_lengths(ids.values, ids.lengths), window)
    return np.split(rows.values.numpy(), rows.row_splits.numpy()[1:-1])


def _batches(source: Source, texts: list[np.ndarray], scratch: str) -> list[_Batch]:
    lengths = np.array([len(text) for text in texts])
    filled = np.cumsum(lengths) // _SUBWORDS_PER_BATCH
    parts = np.split(np.arange(len(texts)), np.flatnonzero(np.diff(filled)) + 1)
    detail = f"{source.title} reads {len(texts):,} new texts"
    return [
        _Batch(
            source,
            np.concatenate([texts[row] for row in rows]),
            lengths[rows],
            f"{scratch}/{number}.npz",
            (detail, number / len(parts)),
        )
        for number, rows in enumerate(parts)
    ]


def _encode(batch: _Batch) -> None:
    progress.report("Transform", *batch.news)
    ids = tf.RaggedTensor.from_row_lengths(batch.ids, batch.lengths, validate=False)
    write_arrays(locate(batch.output), vectors=encoder_of(batch.source).pooled(ids).numpy())
