"""Finds texts that are nearly the same: one template, a changed number, an added signature.

A sketch is a one-permutation MinHash of a text's letters. Sketches are stored with each model, so
a change to how they are made needs a new workspace format.
"""

import string
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from reviewflow.corpus.splits import essence

BINS = 64
SKETCH_TYPE = pa.binary(BINS)

# The share of two sketches that must agree: about the share of runs of letters that both hold.
_LEAST_LIKENESS = 0.65
_RUN_BYTES = 8
_NOT_LETTERS = (string.digits + string.punctuation).encode()
_EMPTY_BIN = np.iinfo(np.uint64).max
# A value that this share of the rows of two classes have comes from boilerplate.
_BOILERPLATE_SHARE, _BOILERPLATE_ROWS = 0.2, 3
_FEWEST_TELLING_BINS = 4
_PAIRS_AT_ONCE = 200_000


def sketches(texts: Iterable[str]) -> np.ndarray:
    """uint8 [texts, BINS]. Blind to case, spacing, digits and punctuation."""
    letters = [
        (whole.translate(None, _NOT_LETTERS) or whole).ljust(_RUN_BYTES)
        for whole in map(essence, texts)
    ]
    if not letters:
        return np.empty((0, BINS), np.uint8)
    runs = np.array([len(text) for text in letters]) - _RUN_BYTES + 1
    owners = np.repeat(np.arange(len(letters)), runs)
    joined = b"".join(letters)
    windows = np.ndarray(len(joined) - _RUN_BYTES + 1, "<u8", joined, strides=(1,))
    hashes = _mixed(windows[np.arange(len(owners)) + owners * (_RUN_BYTES - 1)])
    least = np.full(len(letters) * BINS, _EMPTY_BIN, np.uint64)
    np.minimum.at(least, owners * BINS + (hashes % BINS).astype(np.int64), hashes)
    return _filled(least.reshape(-1, BINS))


def _mixed(values: np.ndarray) -> np.ndarray:
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # those of SplitMix64
        values = (values ^ (values >> 31)) * np.uint64(multiplier)
    return values ^ (values >> 29)


def _filled(least: np.ndarray) -> np.ndarray:
    """A short text leaves bins empty. Each borrows from the next that is not."""
    places = np.where(np.tile(least != _EMPTY_BIN, 2), np.arange(2 * BINS), 2 * BINS)
    lenders = np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1][:, :BINS] % BINS
    values = np.take_along_axis(least, lenders, 1) + np.arange(BINS, dtype=np.uint64)
    return _mixed(values).astype(np.uint8)


def as_column(found: np.ndarray) -> pa.Array:
    return pa.FixedSizeBinaryArray.from_buffers(
        SKETCH_TYPE, len(found), [None, pa.py_buffer(np.ascontiguousarray(found))]
    )


def from_column(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    whole = pa.chunked_array(column).cast(SKETCH_TYPE).combine_chunks()
    flat = np.frombuffer(whole.buffers()[1] or b"", np.uint8)
    return flat[whole.offset * BINS :][: len(whole) * BINS].reshape(-1, BINS)


def near_pairs(found: np.ndarray, classes: np.ndarray, *, within_class: bool) -> np.ndarray:
    """[2, pairs]: a row, and an earlier one that is nearly the same. Not every such pair is listed.

    What rows of several classes share, such as a footer, does not make them alike.
    """
    # Bins far apart, since neighbours may have borrowed one value.
    bands = np.ascontiguousarray(found.reshape(-1, 4, BINS // 4).transpose(2, 0, 1)).view("<u4")
    rows, candidates = np.arange(len(found)), []
    for band in bands[..., 0]:
        buckets = band + (classes.astype(np.int64) << 32) * within_class
        _, first, bucket = np.unique(buckets, return_index=True, return_inverse=True)
        candidates.append((rows * len(found) + first[bucket])[first[bucket] != rows])
    pairs = np.stack(np.divmod(np.unique(np.concatenate(candidates)), max(len(found), 1)))
    common = _boilerplate(found, classes)
    parts = np.array_split(pairs, pairs.shape[1] // _PAIRS_AT_ONCE + 1, axis=1)
    alike = [_alike(found[later], found[earlier], common) for later, earlier in parts]
    return pairs.compress(np.concatenate(alike), axis=1)


def _boilerplate(found: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """bool [BINS, 256]"""
    sizes = np.bincount(classes)
    least = np.maximum(_BOILERPLATE_SHARE * sizes, _BOILERPLATE_ROWS)[:, None]
    counts = (np.bincount(classes * 256 + values, minlength=256 * len(sizes)) for values in found.T)
    return np.array([(count.reshape(-1, 256) >= least).sum(0) > 1 for count in counts])


def _alike(ours: np.ndarray, theirs: np.ndarray, common: np.ndarray) -> np.ndarray:
    same = ours == theirs
    telling = ~(same & common[np.arange(BINS), ours])
    least = np.maximum(_LEAST_LIKENESS * telling.sum(1), _FEWEST_TELLING_BINS)
    return ((same & telling).sum(1) >= least) | same.all(1)
