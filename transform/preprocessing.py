"""The one `preprocessing_fn`, and the graph that tf.Transform makes of it."""

import posixpath
from collections.abc import Callable

import tensorflow as tf
import tensorflow_text  # noqa: F401  (a graph with a subword tokeniser loads only after this)

from reviewflow.features import FOLD, GROUP, KEY, LABEL, TEXT, TYPICAL
from reviewflow.transform.keys import ROW_NUMBERS

Features = dict[str, tf.Tensor | tf.RaggedTensor]


def preprocessing_fn(inputs: dict[str, tf.Tensor], mapping: Callable[..., Features]) -> Features:
    """A family's `mapping`, beside what is known of each row. `keys.INPUTS` go in."""
    return mapping(inputs) | {name: inputs[name] for name in (FOLD, GROUP, KEY, LABEL, TYPICAL)}


def saved_model_of(transform_graph: str) -> str:
    """The SavedModel folder inside a TransformGraph artifact."""
    return posixpath.join(transform_graph, "transform_fn")


class TransformGraph(tf.Module):
    """An analysed `preprocessing_fn`, applied to raw texts alone."""

    def __init__(self, transform_graph: str) -> None:
        super().__init__()
        self.loaded = tf.saved_model.load(saved_model_of(transform_graph))

    def __call__(self, texts: tf.Tensor) -> Features:
        unknown = tf.fill(tf.shape(texts), tf.constant(-1, tf.int64))
        inputs = {TEXT: texts, LABEL: tf.zeros_like(texts), **dict.fromkeys(ROW_NUMBERS, unknown)}
        return self.loaded.transform_fn(*tf.nest.flatten(inputs))
