"""Transformed rows as NumPy arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewflow.examples.files import read_batches, split_files


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths, end to end. With one value a row, `values` is the column."""

    values: np.ndarray
    lengths: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return cls(values, lengths, np.cumsum(lengths) - lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: np.ndarray) -> "Ragged":
        lengths = self.lengths[rows]
        starts = np.cumsum(lengths) - lengths
        places = np.repeat(self.starts[rows] - starts, lengths) + np.arange(lengths.sum())
        return Ragged(self.values[places], lengths, starts)


def read_feature(examples: str, splits: list[str], name: str, dtype: type) -> Ragged:
    """One feature of the splits' rows, in order. Each batch is narrowed to `dtype` as it is read.

    A dense feature of shape [n, d] comes as rows of d values.
    """
    files = [path for split in splits for path in split_files(examples, split)]
    values: list[np.ndarray] = [np.empty(0, dtype)]
    lengths: list[np.ndarray] = [np.empty(0, np.int64)]
    for batch in read_batches(files, [name]):
        column: pa.LargeListArray = batch[name]
        values.append(column.flatten().to_numpy(zero_copy_only=False).astype(dtype))
        lengths.append(column.value_lengths().to_numpy())
    return Ragged.from_lengths(np.concatenate(values), np.concatenate(lengths))
