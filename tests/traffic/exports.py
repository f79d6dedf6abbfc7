"""Small exports to try beside `WordCounter`, and a workspace to serve them from."""

import tensorflow as tf

from reviewflow.model_card import ModelCard
from reviewflow.serving.traffic.trials import Trial, Trials
from reviewflow.store.canaries import start_trial
from reviewflow.workspace import Workspace
from tests.serving.models import TEXTS
from tests.serving.servers import publish

RIVAL_CLASSES = ["positive", "neutral", "negative"]
TAGS = ["acting", "plot"]
_traced = tf.function(input_signature=[TEXTS], autograph=False)


def _has(text, word):
    return tf.cast(tf.strings.regex_full_match(text, f".*{word}.*"), tf.float32)


def _outputs(classes, probabilities):
    return {
        "label": tf.gather(classes, tf.argmax(probabilities, axis=1)),
        "score": tf.reduce_max(probabilities, axis=1),
        "probabilities": probabilities,
        "classes": tf.tile([classes], [tf.shape(probabilities)[0], 1]),
        "confident": tf.reduce_max(probabilities, axis=1) > 0.6,
    }


def save_rival(export):
    """It has a third class, for "meh". It fails on "fragile", and gives NaN for "void"."""

    def predict(text):
        check = tf.debugging.Assert(tf.reduce_sum(_has(text, "fragile")) == 0, [text])
        with tf.control_dependencies([check]):
            logits = tf.stack([_has(text, "good"), 2 * _has(text, "meh"), _has(text, "bad")], 1)
        void = 0 / (1 - _has(text, "void"))
        return _outputs(RIVAL_CLASSES, tf.nn.softmax(3 * logits) + void[:, None])

    def classify(inputs):
        spec = {"text": tf.io.FixedLenFeature([], tf.string)}
        outputs = predict(tf.io.parse_example(inputs, spec)["text"])
        return {"classes": outputs["classes"], "scores": outputs["probabilities"]}

    signatures = {"serving_default": _traced(predict), "classify": _traced(classify)}
    tf.saved_model.save(tf.Module(), str(export), signatures)
    ModelCard(RIVAL_CLASSES, None, parameters=0).write(export)


def save_tagger(export, tags=TAGS):
    """A tag applies if the text holds its name. It reads the columns `title` and `body`."""

    def predict(text):
        probabilities = 0.1 + 0.8 * tf.stack([_has(text, f"(?s:.*){t}(?s:.*)") for t in tags], 1)
        return _outputs(tags, probabilities) | {"chosen": probabilities > 0.5}

    def columns(title, body):
        return predict(tf.strings.join([title, body], "\n"))

    specs = [tf.TensorSpec([None], tf.string, name) for name in ("title", "body")]
    joined = tf.function(columns, specs, autograph=False)
    tf.saved_model.save(
        tf.Module(), str(export), {"serving_default": _traced(predict), "columns": joined}
    )
    ModelCard(tags, None, 0, text_columns=["title", "body"], kind="multiple").write(export)


def workspace_of(root, **exports):
    workspace = Workspace.create(root)
    for name, export in exports.items():
        publish(export, workspace.serving / name, 1)
    return workspace


def start(workspace, name, export, version, **fields):
    """As `reviewflow canary` would, for a model that no run made."""
    fields = {"share": 0.5, "shadow": False} | fields
    trial = Trial(run=2, pipeline_run="run-2", version=version, live_version=1, **fields)
    start_trial(trials := Trials(workspace, name), trial, export)
    return trials
