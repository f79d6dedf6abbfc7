"""The commonest tokens, counted a batch at a time.

`tft.vocabulary` makes a Beam element of every token, which takes most of a stock Transform's time.
"""

import posixpath
from collections.abc import Iterable

import apache_beam as beam
import numpy as np
import pyarrow as pa
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam

from reviewflow.errors import DataError
from reviewflow.transform.keys import FIRST_WORD_ID, UNKNOWN_ID, VOCABULARY_FILE

# A lookup table cannot be empty, and no token can be a space.
_NO_WORDS = b" "
_TABLES_BETWEEN_SUMS = 16


def vocabulary(
    tokens: tf.Tensor, size: int, *, skip: int = 0, file_name: str = VOCABULARY_FILE
) -> tf.Tensor:
    """An analyzer: the path of an asset that lists `size` tokens after the `skip` commonest.

    One token a line, the commonest first, and equal counts in byte order. `tokens` has rank 1,
    and none may be empty or hold white space.
    """
    distinct, _, counts = tf.unique_with_counts(tokens)
    (path,) = tft.experimental.ptransform_analyzer(
        [distinct, counts],
        _WriteCommonest(size, skip, file_name),
        output_dtypes=[tf.string],
        output_shapes=[[]],
        output_asset_default_values=[_NO_WORDS],
        name="vocabulary",
    )
    tft.annotate_asset(file_name, file_name)
    return path


def word_ids(tokens: tf.RaggedTensor, vocabulary_path: tf.Tensor) -> tf.RaggedTensor:
    """FIRST_WORD_ID for the vocabulary's first line, and so on; UNKNOWN_ID for other tokens."""
    lines = tft.apply_vocabulary(
        tokens.flat_values, vocabulary_path, default_value=UNKNOWN_ID - FIRST_WORD_ID
    )
    return tokens.with_flat_values(lines + FIRST_WORD_ID)


def read_vocabulary(saved_model: str, file_name: str = VOCABULARY_FILE) -> list[str]:
    """The words of a Transform graph or an export, in order. Raises DataError if it has none."""
    with tf.io.gfile.GFile(posixpath.join(saved_model, "assets", file_name), "rb") as file:
        lines = file.read().splitlines()
    if lines == [_NO_WORDS]:
        raise DataError(
            "No words are left in the training texts after cleaning. Check the text column, and "
            "that text.keep and text.skip_commonest suit this data."
        )
    return [line.decode() for line in lines]


class _SumCounts(beam.CombineFn):
    """Adds up (tokens, counts) pairs. Memory follows the number of distinct tokens."""

    def create_accumulator(self) -> list[pa.Table]:
        return [self._table(np.array([], object), np.array([]))]

    def add_input(self, tables: list[pa.Table], batch: tuple[np.ndarray, ...]) -> list[pa.Table]:
        tables.append(self._table(*batch))
        return self.compact(tables) if len(tables) > _TABLES_BETWEEN_SUMS else tables

    def merge_accumulators(self, accumulators: Iterable[list[pa.Table]]) -> list[pa.Table]:
        return self.compact([table for tables in accumulators for table in tables])

    def compact(self, tables: list[pa.Table]) -> list[pa.Table]:
        if len(tables) == 1:
            return tables
        sums = pa.concat_tables(tables).group_by("token").aggregate([("count", "sum")])
        return [pa.table({"token": sums["token"], "count": sums["count_sum"]})]

    def extract_output(self, tables: list[pa.Table]) -> pa.Table:
        return self.compact(tables)[0]

    @staticmethod
    def _table(tokens: np.ndarray, counts: np.ndarray) -> pa.Table:
        return pa.table({"token": pa.array(tokens, pa.binary()), "count": counts.astype(np.int64)})


class _WriteCommonest(tft_beam.experimental.PTransformAnalyzer):
    def __init__(self, size: int, skip: int, file_name: str) -> None:
        super().__init__()
        self._size, self._skip, self._file_name = size, skip, file_name

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        path = posixpath.join(self.base_temp_dir, self._file_name)
        return (
            batches
            | "Count" >> beam.CombineGlobally(_SumCounts())
            | "Write" >> beam.Map(_write_commonest, self._size, self._skip, path)
        )


def _write_commonest(counts: pa.Table, size: int, skip: int, path: str) -> str:
    ranked = counts.sort_by([("count", "descending"), ("token", "ascending")])
    tokens = ranked["token"][skip : skip + size].to_pylist() or [_NO_WORDS]
    tf.io.gfile.makedirs(posixpath.dirname(path))
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(b"\n".join(tokens) + b"\n")
    return path
