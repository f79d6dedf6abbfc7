"""Pretrained word vectors, from GloVe or word2vec text."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewflow.errors import DataError

_FORMAT = "model.vectors takes text with a word and its numbers on each line."


def read_vectors(path: Path, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """float32 [words, width], with zeros for the words that the file lacks, and which it has.

    The file may be compressed. `words` are in lower case: one that the file lacks takes the
    vector of its first other casing. Raises DataError if the file is unreadable or has no word
    in common with them.
    """
    try:
        with io.TextIOWrapper(pa.input_stream(str(path)), "utf-8-sig", "replace", "\n") as file:
            vectors = _wanted_vectors(path, enumerate(file, 1), set(words))
    except OSError as error:
        raise DataError(f"Cannot read the word vectors in {path}: {error}.") from None
    if not vectors:
        raise DataError(f"{path} has none of the training texts' words. {_FORMAT}")
    zeros = np.zeros_like(next(iter(vectors.values())))
    found = np.array([word in vectors for word in words])
    return np.stack([vectors.get(word, zeros) for word in words]), found


def _wanted_vectors(
    path: Path, lines: Iterator[tuple[int, str]], wanted: set[str]
) -> dict[str, np.ndarray]:
    first = next(lines, (1, ""))
    fields = first[1].split()
    if len(fields) == 2 and all(field.isdecimal() for field in fields):  # word2vec's header
        width = int(fields[1])
    else:
        width, lines = len(fields) - 1, itertools.chain([first], lines)

    vectors: dict[str, np.ndarray] = {}
    for number, line in lines:
        spelling, *rest = line.split(maxsplit=1) or [""]
        word = spelling.lower()
        if word not in wanted or (word in vectors and spelling != word):
            continue
        numbers = "".join(rest).split()
        if len(numbers) > width and not _is_number(numbers[0]):
            continue  # a phrase that starts with the word
        vector = _parse(numbers)
        if not vector.size or vector.size != width or not np.isfinite(vector).all():
            raise DataError(f"{path}, line {number}: expected {width} numbers. {_FORMAT}")
        vectors[word] = vector
    return vectors


def _parse(numbers: list[str]) -> np.ndarray:
    try:
        return np.array(numbers, np.float32)
    except ValueError:
        return np.empty(0)


def _is_number(field: str) -> bool:
    return bool(_parse([field]).size)
