"""The Transform graph and a fitted scorer as one SavedModel that takes raw text."""

from collections.abc import Callable, Sequence
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from reviewflow import features as names
from reviewflow.model_card import ModelCard
from reviewflow.models.confidence import Confidence
from reviewflow.models.recipe import Recipe
from reviewflow.models.scorer import ExplainingScorer, Scorer
from reviewflow.models.training.checkpoints import VARIABLES
from reviewflow.serving.warmup import write_warmup
from reviewflow.tasks import ops
from reviewflow.tasks.ordered import Scale
from reviewflow.transform.keys import ENCODE_SIGNATURE, IDS
from reviewflow.transform.preprocessing import TransformGraph

Outputs = dict[str, tf.Tensor]

_STRINGS = tf.TensorSpec([None], tf.string)


def export(
    scorer: Scorer, confidence: Confidence, transform_graph: str, recipe: Recipe, folder: Path
) -> None:
    """Write the SavedModel, its card and its warm-up requests."""
    # Only plain variables are tracked: a tracked Keras 3 model gives an export that loads in
    # Python and finds no variables in TensorFlow Serving.
    root = tf.Module()
    root.transform = TransformGraph(transform_graph)
    root.resources = scorer.resources
    setattr(root, VARIABLES, scorer.variables)
    tf.saved_model.save(
        root,
        str(folder),
        signatures=_signatures(scorer, confidence, root.transform, recipe),
        options=tf.saved_model.SaveOptions(experimental_custom_gradients=False),
    )
    if len(recipe.text_columns) > 1:
        _name_inputs(folder / "saved_model.pb", recipe.text_columns)
    for name in scorer.training_assets:
        (folder / "assets" / name).write_bytes(b"")
    _card(scorer, confidence, recipe).write(folder)
    write_warmup(folder)


def _card(scorer: Scorer, confidence: Confidence, recipe: Recipe) -> ModelCard:
    task, decision = recipe.task, confidence.decision
    return ModelCard(
        task.classes,
        task.positive_label,
        scorer.parameters,
        text_columns=list(recipe.text_columns),
        answer_weights=None if scorer.answer_weights is None else scorer.answer_weights.tolist(),
        cost=scorer.cost,
        pretrained=list(scorer.pretrained),
        kind=task.kind,
        values=task.values if isinstance(task, Scale) else [],
        median=isinstance(task, Scale) and task.median,
        promised_precision=recipe.abstain.precision,
        least_sureness=decision.least_sureness,
        other_class=decision.other_class,
        abstention=confidence.account,
    )


def _signatures(
    scorer: Scorer, confidence: Confidence, transform: TransformGraph, recipe: Recipe
) -> dict[str, Callable[..., Outputs]]:
    task, decision, graph = recipe.task, confidence.decision, ops.tensorflow()
    traced = tf.function(input_signature=[_STRINGS], autograph=False)
    # Traced once, and called by every signature.
    assess = tf.function(scorer.assess, autograph=False)

    def score_examples(examples: tf.Tensor) -> tf.Tensor:
        spec = {names.TEXT: tf.io.FixedLenFeature([], tf.string)}
        return assess(transform(tf.io.parse_example(examples, spec)[names.TEXT]))[0]

    def classes_for(probabilities: tf.Tensor) -> tf.Tensor:
        return tf.tile([task.classes], [tf.shape(probabilities)[0], 1])

    def predict(text: tf.Tensor) -> Outputs:
        probabilities, familiarity = assess(transform(text))
        best = decision.best(probabilities, graph)
        familiarity -= confidence.least_familiarity
        return task.own_outputs(probabilities, decision.weights, graph) | {
            names.LABEL: tf.gather(task.classes, best),
            names.SCORE: graph.pick(probabilities, best),
            names.PROBABILITIES: probabilities,
            names.CLASSES: classes_for(probabilities),
            names.CONFIDENT: decision.confident(probabilities, familiarity, graph),
            names.FAMILIARITY: familiarity,
        }

    def predict_joined(*columns: tf.Tensor) -> Outputs:
        return predict(tf.strings.join(columns, names.TEXT_SEPARATOR))

    def classify(inputs: tf.Tensor) -> Outputs:
        probabilities = score_examples(inputs)
        return {"classes": classes_for(probabilities), "scores": probabilities}

    def regress(inputs: tf.Tensor) -> Outputs:
        return {"outputs": score_examples(inputs)[:, task.classes.index(str(task.positive_label))]}

    def explain(text: tf.Tensor) -> Outputs:
        assert isinstance(scorer, ExplainingScorer)
        features = transform(text)
        chosen = decision.best(assess(features)[0], graph)
        tokens, effects = scorer.explain(features, chosen, transform)
        return {
            names.LABEL: tf.gather(task.classes, chosen),
            names.TOKENS: tokens.to_tensor(),
            names.WEIGHTS: effects.to_tensor(),
        }

    def encode(text: tf.Tensor) -> Outputs:
        features = transform(text)
        return {name: features[name].to_tensor() for name in (names.TOKENS, IDS)}

    signatures = {
        names.PREDICT_SIGNATURE: traced(predict),
        names.CLASSIFY_SIGNATURE: traced(classify),
    }
    if isinstance(scorer, ExplainingScorer):
        signatures[names.EXPLAIN_SIGNATURE] = traced(explain)
    if len(recipe.text_columns) > 1:
        specs = [
            tf.TensorSpec([None], tf.string, _input_name(n))
            for n in range(len(recipe.text_columns))
        ]
        signatures[names.COLUMNS_SIGNATURE] = tf.function(predict_joined, specs, autograph=False)
    if task.positive_label is not None:
        signatures[names.REGRESS_SIGNATURE] = traced(regress)
    if {names.TOKENS, IDS} <= transform.loaded.transform_fn.structured_outputs.keys():
        signatures[ENCODE_SIGNATURE] = traced(encode)
    return signatures


def _input_name(place: int) -> str:
    return f"column_{place}"


def _name_inputs(file: Path, columns: Sequence[str]) -> None:
    """A signature's key can be any string, but TensorFlow derives it from the name of an op."""
    model = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    inputs = model.meta_graphs[0].signature_def[names.COLUMNS_SIGNATURE].inputs
    tensors = [inputs[_input_name(place)].SerializeToString() for place in range(len(columns))]
    inputs.clear()
    for name, tensor in zip(columns, tensors, strict=True):
        inputs[name].ParseFromString(tensor)
    file.write_bytes(model.SerializeToString())
