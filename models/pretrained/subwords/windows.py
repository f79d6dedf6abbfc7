"""Fits rows of subwords to what an encoder takes."""

import tensorflow as tf


def framed(rows: tf.RaggedTensor, first: list[int], last: int) -> tf.RaggedTensor:
    """Each row between `first` and `last`."""
    values = tf.concat([tf.constant([last, *first], tf.int64), rows.values], 0)
    splits, none = rows.row_splits + len(first) + 1, tf.zeros_like(rows.row_splits[1:])
    runs = [(none + 1, none + 1 + len(first)), (splits[:-1], splits[1:]), (none, none + 1)]
    return _joined(values, runs)


def shortened(rows: tf.RaggedTensor, window: int) -> tf.RaggedTensor:
    """A longer row keeps its start, and twice as much of its end, where a writer sums up."""
    starts, ends = rows.row_splits[:-1], rows.row_splits[1:]
    breaks = tf.minimum(starts + window // 3, ends)
    resumes = tf.maximum(ends - (window - window // 3), breaks)
    return _joined(rows.values, [(starts, breaks), (resumes, ends)])


def _joined(values: tf.Tensor, runs: list[tuple[tf.Tensor, tf.Tensor]]) -> tf.RaggedTensor:
    """Each run is a start and an end among `values`, for every row."""
    starts, ends = (tf.reshape(tf.stack(side, 1), [-1]) for side in zip(*runs, strict=True))
    places = tf.ragged.range(starts, ends)
    return tf.RaggedTensor.from_row_splits(
        tf.gather(values, places.values), places.row_splits[:: len(runs)], validate=False
    )


def rows_of(rows: tf.RaggedTensor, chosen: tf.Tensor) -> tf.RaggedTensor:
    """As `tf.gather`, in a few ops."""
    starts, ends = tf.gather(rows.row_splits, chosen), tf.gather(rows.row_splits, chosen + 1)
    return _joined(rows.values, [(starts, ends)])
