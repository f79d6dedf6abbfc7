"""The one `preprocessing_fn`, and the graph that tf.Transform makes of it."""

import posixpath
from typing import Protocol

import tensorflow as tf

from reviewflow.features import KEY, TEXT
from reviewflow.transform import classic
from reviewflow.transform.evidence import features as evidence
from reviewflow.transform.keys import CLASS_INDEX, ROW_FACTS
from reviewflow.transform.settings import Family, FeatureSettings

Features = dict[str, tf.Tensor | tf.RaggedTensor]


class FamilyFeatures(Protocol):
    """The module that makes the features of one family of models."""

    @property
    def ANALYSED_SPLITS(self) -> tuple[str, ...]:
        """The splits that analyzers see, where the data has them."""

    @property
    def TRANSFORMED_SPLITS(self) -> tuple[str, ...]:
        """The splits that are written for the Trainer."""

    @property
    def SERVING_ONLY(self) -> tuple[str, ...]:
        """Features that the export needs and the Trainer does not, so they are not written."""

    def features(self, inputs: dict[str, tf.Tensor], settings: FeatureSettings) -> Features:
        """Dense or ragged features of int64, float32 or string, with a row for each text."""


FAMILIES: dict[Family, FamilyFeatures] = {"classic": classic, "evidence": evidence}


def preprocessing_fn(inputs: dict[str, tf.Tensor], settings: FeatureSettings) -> Features:
    """The family's features, beside each row's key and class index. `keys.INPUTS` go in."""
    features = FAMILIES[settings.family].features(inputs, settings)
    return {**features, KEY: inputs[KEY], CLASS_INDEX: inputs[CLASS_INDEX]}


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
        inputs = {TEXT: texts, **dict.fromkeys(ROW_FACTS, unknown)}
        return self.loaded.transform_fn(*tf.nest.flatten(inputs))
