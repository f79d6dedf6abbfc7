"""The few array functions of a decision, so that it is written once for NumPy and TensorFlow."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = Any


class Ops(NamedTuple):
    """Those that reduce do so over each row."""

    argmax: Callable[[Array], Array]
    product: Callable[[Array], Array]
    pick: Callable[[Array, Array], Array]
    """From each row, the given column."""
    where: Callable[[Array, Array, Array], Array]
    softmax: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


NUMPY = Ops(
    argmax=lambda rows: rows.argmax(1),
    product=lambda rows: rows.prod(1),
    pick=lambda rows, columns: rows[np.arange(len(rows)), columns],
    where=np.where,
    softmax=lambda logits: np.exp(log_softmax(logits)),
    sigmoid=lambda logits: np.exp(-np.logaddexp(0, -logits)),
)


def tensorflow() -> Ops:
    import tensorflow as tf

    return Ops(
        argmax=lambda rows: tf.argmax(rows, 1),
        product=lambda rows: tf.reduce_prod(rows, 1),
        pick=lambda rows, columns: tf.gather(rows, columns, batch_dims=1),
        where=tf.where,
        softmax=tf.nn.softmax,
        sigmoid=tf.sigmoid,
    )
