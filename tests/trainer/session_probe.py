"""Scores texts with exports as TensorFlow Serving would: a graph session, and none of our code.

Usage: python session_probe.py JSON_LIST_OF_TEXTS EXPORT...
"""

import json
import sys

import tensorflow.compat.v1 as tf


def probe(export, texts):
    examples = [
        tf.train.Example(features={"feature": {"text": {"bytes_list": {"value": [text.encode()]}}}})
        for text in texts
    ]
    inputs = {"text": texts, "inputs": [example.SerializeToString() for example in examples]}
    with tf.Session(graph=tf.Graph()) as session:
        signatures = tf.saved_model.loader.load(session, ["serve"], export).signature_def
        return {
            name: session.run(
                {key: output.name for key, output in signature.outputs.items()},
                {given.name: inputs[key] for key, given in signature.inputs.items()},
            )
            for name, signature in signatures.items()
            if signature.inputs
        }


if __name__ == "__main__":
    answers = [probe(export, json.loads(sys.argv[1])) for export in sys.argv[2:]]
    print(json.dumps(answers, default=lambda v: v.decode() if isinstance(v, bytes) else v.tolist()))
