"""Small SavedModels for the serving tests. Importing this imports TensorFlow."""

import numpy as np
import tensorflow as tf

from reviewflow.model_card import ModelCard
from reviewflow.serving.warmup import write_warmup

CLASSES = ["negative", "positive"]
TEXTS = tf.TensorSpec([None], tf.string)


class WordCounter(tf.Module):
    """Has the signatures of a trained export. "good" adds `strength` to the logit; "bad" takes it."""

    def __init__(self, strength, ballast_megabytes):
        words = tf.lookup.KeyValueTensorInitializer(["good", "bad"], [1.0, -1.0])
        self.table = tf.lookup.StaticHashTable(words, 0.0)
        self.strength = tf.Variable(strength)
        self.ballast = tf.Variable(np.ones(1 + ballast_megabytes * 2**18, np.float32))

    def weigh(self, text):
        tokens = tf.strings.split(text)
        # Lets a test make one request fail inside the graph.
        tf.debugging.Assert(tf.reduce_all(tokens.flat_values != "poison"), ["poisoned"])
        scale = self.strength * tf.gather(self.ballast, 0)
        return tokens, tokens.with_flat_values(self.table.lookup(tokens.flat_values) * scale)

    @tf.function(input_signature=[TEXTS])
    def predict(self, text):
        positive = tf.sigmoid(tf.reduce_sum(self.weigh(text)[1], axis=1))
        probabilities = tf.stack([1 - positive, positive], axis=1)
        return {
            "label": tf.gather(CLASSES, tf.argmax(probabilities, axis=1)),
            "score": tf.reduce_max(probabilities, axis=1),
            "probabilities": probabilities,
            "classes": tf.tile([CLASSES], [tf.size(text), 1]),
        }

    def parse(self, inputs):
        return tf.io.parse_example(inputs, {"text": tf.io.FixedLenFeature([], tf.string)})["text"]

    @tf.function(input_signature=[TEXTS])
    def classify(self, inputs):
        outputs = self.predict(self.parse(inputs))
        return {"classes": outputs["classes"], "scores": outputs["probabilities"]}

    @tf.function(input_signature=[TEXTS])
    def regress(self, inputs):
        return {"outputs": self.predict(self.parse(inputs))["probabilities"][:, 1]}

    @tf.function(input_signature=[TEXTS])
    def explain(self, text):
        tokens, weights = self.weigh(text)
        label = self.predict(text)["label"]
        toward = tf.where(label == CLASSES[1], 1.0, -1.0)[:, None]
        return {"label": label, "tokens": tokens.to_tensor(), "weights": weights.to_tensor() * toward}


def save_word_counter(export, strength=1.0, ballast_megabytes=0):
    model = WordCounter(strength, ballast_megabytes)
    signatures = {name: getattr(model, name) for name in ("classify", "regress", "explain")}
    tf.saved_model.save(model, str(export), {"serving_default": model.predict, **signatures})
    ModelCard(CLASSES, CLASSES[1], parameters=1).write(export)
    write_warmup(export)
