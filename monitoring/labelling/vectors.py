"""Texts as a run's encoders see them. What has been encoded is not encoded again."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import tensorflow as tf

from reviewflow import progress
from reviewflow.errors import ReviewflowError
from reviewflow.models.pretrained.checkpoint import Architecture
from reviewflow.models.pretrained.encoder import encoder_of
from reviewflow.models.pretrained.encoding.stored import Cache
from reviewflow.models.pretrained.features import subword_features
from reviewflow.models.pretrained.head import Scaling
from reviewflow.models.pretrained.source import Reading, Source
from reviewflow.models.pretrained.subwords.windows import shortened
from reviewflow.monitoring.labelling.likeness import Points
from reviewflow.storage import Location

# In the run's own cache, so that `purge` erases it.
_FOLDER = "labelling"
_TOKENIZED_AT_ONCE, _ENCODED_AT_ONCE = 1_000, 64


class Vectors:
    """Raises ReviewflowError if an encoder's files can't be had."""

    def __init__(
        self, texts: Sequence[str], reading: Reading, window: int, cache: Location
    ) -> None:
        self._sources, self._cache = reading.sources, cache
        self._shapes = [Architecture.read(source.folder()) for source in reading.sources]
        self._ids: list[list[np.ndarray]] = [[] for _ in reading.sources]
        for start in range(0, len(texts), _TOKENIZED_AT_ONCE):
            some = tf.constant(texts[start : start + _TOKENIZED_AT_ONCE])
            for ids, rows in zip(self._ids, subword_features(some, reading).values(), strict=True):
                rows = shortened(rows, window)
                ids += np.split(rows.values.numpy().astype(np.int32), rows.row_splits[1:-1])
        self._keys = [[*map(Cache.key, ids)] for ids in self._ids]
        self._known = [
            Cache(cache / _FOLDER, source).read() | Cache(cache, source).read()
            for source in reading.sources
        ]

    @property
    def costs(self) -> np.ndarray:
        """The floating-point operations that encoding each text takes, or took."""
        lengths = np.array([[len(text) for text in ids] for ids in self._ids], float)
        return np.array([shape.operations_per_token for shape in self._shapes]) @ lengths

    @property
    def at_hand(self) -> np.ndarray:
        pairs = zip(self._keys, self._known, strict=True)
        return np.all([[key in known for key in keys] for keys, known in pairs], 0)

    def points(self, rows: np.ndarray) -> Points:
        """Of the texts at those places."""
        parts = []
        for number, (source, shape) in enumerate(zip(self._sources, self._shapes, strict=True)):
            keys, known = [self._keys[number][row] for row in rows], self._known[number]
            pairs = zip(keys, rows, strict=True)
            new = {key: self._ids[number][row] for key, row in pairs if key not in known}
            known |= _encoded(source, new)
            vectors = np.stack([known[key] for key in keys])
            if new:
                # A workspace that can't be written to only makes the next call slower.
                with suppress(OSError, ReviewflowError):
                    Cache(self._cache / _FOLDER, source).write(keys, vectors)
            scaling = Scaling.of(vectors, len(shape.pooled_layers))
            parts.append(scaling(tf.constant(vectors))[0].numpy())
        return parts


def _encoded(source: Source, texts: dict[bytes, np.ndarray]) -> dict[bytes, np.ndarray]:
    # By length, so that attention pads little.
    order, found = sorted(texts, key=lambda key: len(texts[key])), dict[bytes, np.ndarray]()
    total, done = sum(map(len, texts.values())), 0
    for start in range(0, len(order), _ENCODED_AT_ONCE):
        progress.report("Encode", f"{source.title} reads {len(order):,} new texts", done / total)
        keys = order[start : start + _ENCODED_AT_ONCE]
        lengths = [len(texts[key]) for key in keys]
        ids = tf.RaggedTensor.from_row_lengths(np.concatenate([texts[k] for k in keys]), lengths)
        found |= dict(zip(keys, encoder_of(source).pooled(ids).numpy(), strict=True))
        done += sum(lengths)
    return found
