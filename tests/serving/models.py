"""Small SavedModels for the serving tests. Importing this imports TensorFlow."""

import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from reviewflow.model_card import ModelCard
from reviewflow.serving.warmup import write_warmup

CLASSES = ["negative", "positive"]
TEXTS = tf.TensorSpec([None], tf.string)


class WordCounter(tf.Module):
    """Has the signatures of a trained export. "good" adds 1 to the logit, and "bad" takes 1."""

    def __init__(self, ballast_megabytes):
        words = tf.lookup.KeyValueTensorInitializer(["good", "bad"], [1.0, -1.0])
        self.table = tf.lookup.StaticHashTable(words, 0.0)
        self.ballast = tf.Variable(np.ones(1 + ballast_megabytes * 2**18, np.float32))

    def weigh(self, text):
        tokens = tf.strings.split(text)
        # Lets a test make one request fail inside the graph.
        tf.debugging.Assert(tf.reduce_all(tokens.flat_values != "poison"), ["poisoned"])
        scale = tf.gather(self.ballast, 0)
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
        return {
            "label": label,
            "tokens": tokens.to_tensor(),
            "weights": weights.to_tensor() * toward,
        }


def save_word_counter(export, ballast_megabytes=0):
    model = WordCounter(ballast_megabytes)
    signatures = {name: getattr(model, name) for name in ("classify", "regress", "explain")}
    tf.saved_model.save(model, str(export), {"serving_default": model.predict, **signatures})
    ModelCard(CLASSES, CLASSES[1], parameters=1).write(export)
    write_warmup(export)


def save_wide(export, count=1500):
    """Like the default model, it keeps a score for each token and class. The last class wins."""
    classes = [f"class {number}" for number in range(count)]

    def scores(text):
        tokens = tf.strings.split(tf.strings.regex_replace(text, "!", " ! "))
        lengths = tf.cast(tf.strings.length(tokens.values), tf.float32)
        each = tf.tanh(lengths[:, None] * tf.linspace(0.0, 0.1, count))
        summed = tf.math.unsorted_segment_sum(each, tokens.value_rowids(), tf.size(text))
        return tokens, tf.reduce_max(each, axis=1), tf.nn.softmax(summed)

    def predict(text):
        probabilities = scores(text)[2]
        return {
            "label": tf.gather(classes, tf.argmax(probabilities, axis=1)),
            "score": tf.reduce_max(probabilities, axis=1),
            "probabilities": probabilities,
            "classes": tf.tile([classes], [tf.size(text), 1]),
        }

    def explain(text):
        tokens, weights, _ = scores(text)
        return {"tokens": tokens.to_tensor(), "weights": tokens.with_values(weights).to_tensor()}

    traced = tf.function(input_signature=[TEXTS], autograph=False)
    signatures = {"serving_default": traced(predict), "explain": traced(explain)}
    tf.saved_model.save(tf.Module(), str(export), signatures)
    ModelCard(classes, None, parameters=0).write(export)


def save_half_plus(export, offset=2.0):
    """y = x / 2 + offset as a TF1 graph, with an asset, a main op and every kind of signature."""
    v1 = tf.compat.v1
    export.parent.mkdir(parents=True, exist_ok=True)
    asset = export.parent / "offset.txt"
    asset.write_text(str(offset))
    with tf.Graph().as_default(), v1.Session() as session:
        path = tf.constant(str(asset))
        v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, path)
        half = v1.Variable(0.5, use_resource=False)
        added = v1.Variable(0.0, collections=[], use_resource=False)
        examples = v1.placeholder(tf.string, [None], name="examples")
        features = {"x": tf.io.FixedLenFeature([1], tf.float32)}
        x = tf.identity(tf.io.parse_example(examples, features)["x"], name="x")
        y = tf.identity(x * half + added, name="y")
        step = v1.placeholder(tf.float32, [], name="step")

        def signature(method, inputs, outputs):
            infos = [
                {alias: v1.saved_model.build_tensor_info(t) for alias, t in side.items()}
                for side in (inputs, outputs)
            ]
            return v1.saved_model.build_signature_def(*infos, f"tensorflow/serving/{method}")

        signatures = {
            "serving_default": signature("predict", {"x": x}, {"y": y}),
            "stepped": signature("other", {"x": x, "step": step}, {"y": y + step}),
            "classify": signature("classify", {"inputs": examples}, {"scores": y}),
            "regress": signature("regress", {"inputs": examples}, {"outputs": y}),
            "regress_wide": signature(
                "regress", {"inputs": examples}, {"outputs": tf.tile(y, [1, 2])}
            ),
        }
        signatures["stepped"].defaults["step"].CopyFrom(tf.make_tensor_proto(10.0))
        session.run(half.initializer)
        builder = v1.saved_model.Builder(str(export))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            signatures,
            assets_collection=[path],
            main_op=tf.group(added.assign(tf.strings.to_number(tf.io.read_file(path)))),
        )
        builder.save()
    asset.unlink()


ECHOED = [
    "float32",
    "float64",
    "int8",
    "int32",
    "int64",
    "uint8",
    "uint64",
    "bool",
    "string",
    "float16",
    "bfloat16",
    "complex64",
]


def save_toolbox(export):
    """A TF2 model: an echo for each dtype, several inputs and outputs, and a loop without end."""

    def traced(function, **dtypes):
        specs = {name: tf.TensorSpec(None, dtype, name) for name, dtype in dtypes.items()}
        return tf.function(function, autograph=False).get_concrete_function(**specs)

    def spin(x):
        return {"y": tf.while_loop(lambda value: value > 0, lambda value: [value * 1.0], [x])[0]}

    signatures = {name: traced(lambda x: {"y": x}, x=tf.as_dtype(name)) for name in ECHOED}
    signatures |= {
        "serving_default": traced(
            lambda a, b: {"sum": a + 1, "b_bytes": b}, a=tf.float32, b=tf.string
        ),
        "total": traced(lambda x: {"y": tf.reduce_sum(x)}, x=tf.float32),
        "batch": traced(lambda x: {"y": x * 0 + tf.cast(tf.shape(x)[0], x.dtype)}, x=tf.float32),
        "spin": traced(spin, x=tf.float32),
    }
    tf.saved_model.save(tf.Module(), str(export), signatures)


def save_lite(export, *, stored_signature):
    """y = x / 2 + 2 for TensorFlow Lite, with TensorFlow Serving's kind of signature or none."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [1, 1], name="inner" if stored_signature else "x")
        y = tf.identity(x * 0.5 + 2, name="y")
        content = v1.lite.TFLiteConverter.from_session(session, [x], [y]).convert()
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
    if stored_signature:
        builder = flexbuffers.Builder()
        with builder.Map():
            builder.String("serving_default", "?" * signature.ByteSize())
        stored = builder.Finish().replace(
            b"?" * signature.ByteSize(), signature.SerializeToString()
        )
        model = flatbuffer_utils.convert_bytearray_to_object(content)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(stored, np.uint8)
        model.metadata.append(schema.MetadataT())
        model.metadata[-1].name = "signature_defs_metadata"
        model.metadata[-1].buffer = len(model.buffers) - 1
        content = flatbuffer_utils.convert_object_to_bytearray(model)
    export.mkdir(parents=True)
    (export / "model.tflite").write_bytes(content)
