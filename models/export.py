"""The Transform graph and a fitted scorer as one SavedModel that takes raw text."""

import posixpath
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from reviewflow import features as names
from reviewflow.model_card import ModelCard
from reviewflow.models.family import Scorer
from reviewflow.serving.warmup import write_warmup
from reviewflow.transform.keys import ENCODE_SIGNATURE, IDS
from reviewflow.transform.preprocessing import TransformGraph

Outputs = dict[str, tf.Tensor]

_STRINGS = tf.TensorSpec([None], tf.string)
_VARIABLES = "scorer_variables"


def export(
    scorer: Scorer,
    transform_graph: str,
    classes: list[str],
    positive_label: str | None,
    folder: Path,
) -> None:
    """Write the SavedModel, its card and its warm-up requests."""
    positive = (positive_label or classes[1]) if len(classes) == 2 else None
    # Only plain variables are tracked: a tracked Keras 3 model gives an export that loads in
    # Python and finds no variables in TensorFlow Serving.
    root = tf.Module()
    root.transform = TransformGraph(transform_graph)
    root.resources = scorer.resources
    setattr(root, _VARIABLES, scorer.variables)
    tf.saved_model.save(
        root,
        str(folder),
        signatures=_signatures(scorer, root.transform, classes, positive),
        options=tf.saved_model.SaveOptions(experimental_custom_gradients=False),
    )
    for name in scorer.training_assets:
        (folder / "assets" / name).write_bytes(b"")
    ModelCard(classes, positive, scorer.parameters).write(folder)
    write_warmup(folder)


def read_variables(saved_model: str) -> dict[str, np.ndarray]:
    """The values of an export's `Scorer.variables`, without loading its graph."""
    reader = tf.train.load_checkpoint(posixpath.join(saved_model, "variables", "variables"))
    return {
        # A checkpoint escapes "/" and "." in names.
        key.split("/")[1].replace(".S", "/").replace("..", "."): reader.get_tensor(key)
        for key in reader.get_variable_to_shape_map()
        if key.startswith(f"{_VARIABLES}/")
    }


def _signatures(
    scorer: Scorer, transform: TransformGraph, classes: list[str], positive: str | None
) -> dict[str, Callable[[tf.Tensor], Outputs]]:
    traced = tf.function(input_signature=[_STRINGS], autograph=False)
    # Traced once, and called by every signature.
    score = tf.function(scorer.probabilities, autograph=False)

    def class_rows(probabilities: tf.Tensor) -> tf.Tensor:
        return tf.tile([classes], [tf.shape(probabilities)[0], 1])

    def score_examples(examples: tf.Tensor) -> tf.Tensor:
        spec = {names.TEXT: tf.io.FixedLenFeature([], tf.string)}
        return score(transform(tf.io.parse_example(examples, spec)[names.TEXT]))

    def predict(text: tf.Tensor) -> Outputs:
        probabilities = score(transform(text))
        chosen = scorer.decide(probabilities)
        return {
            names.LABEL: tf.gather(classes, chosen),
            names.SCORE: tf.gather(probabilities, chosen, batch_dims=1),
            names.PROBABILITIES: probabilities,
            names.CLASSES: class_rows(probabilities),
        }

    def classify(inputs: tf.Tensor) -> Outputs:
        probabilities = score_examples(inputs)
        return {"classes": class_rows(probabilities), "scores": probabilities}

    def regress(inputs: tf.Tensor) -> Outputs:
        return {"outputs": score_examples(inputs)[:, classes.index(str(positive))]}

    def explain(text: tf.Tensor) -> Outputs:
        features = transform(text)
        chosen = scorer.decide(score(features))
        tokens, weights = scorer.explain(features, chosen)
        return {
            names.LABEL: tf.gather(classes, chosen),
            names.TOKENS: tokens.to_tensor(),
            names.WEIGHTS: weights.to_tensor(),
        }

    def encode(text: tf.Tensor) -> Outputs:
        features = transform(text)
        return {name: features[name].to_tensor() for name in (names.TOKENS, IDS)}

    signatures = {
        names.PREDICT_SIGNATURE: traced(predict),
        names.CLASSIFY_SIGNATURE: traced(classify),
        names.EXPLAIN_SIGNATURE: traced(explain),
    }
    if positive is not None:
        signatures[names.REGRESS_SIGNATURE] = traced(regress)
    if {names.TOKENS, IDS} <= transform.loaded.transform_fn.structured_outputs.keys():
        signatures[ENCODE_SIGNATURE] = traced(encode)
    return signatures
