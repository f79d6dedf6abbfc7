"""XLM-R's tokeniser."""

import base64
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from tensorflow_text.core.pybinds import pywrap_model_converter
from tensorflow_text.python.ops.fast_sentencepiece_tokenizer import gen_fast_sentencepiece_tokenizer

# The part of SentencePiece's file format that is needed. Its own package's copy of the format
# wants a later protobuf than TFX allows.
_FORMAT = """
name: "sentencepiece.proto"
message_type {
  name: "Piece"
  field { name: "piece" number: 1 type: TYPE_STRING }
  field { name: "score" number: 2 type: TYPE_FLOAT }
  field { name: "type" number: 3 type: TYPE_INT32 }
}
message_type { name: "Trainer" field { name: "unk_id" number: 40 type: TYPE_INT32 } }
message_type { name: "Normalizer" field { name: "table" number: 2 type: TYPE_BYTES } }
message_type {
  name: "Model"
  field { name: "pieces" number: 1 label: LABEL_REPEATED type_name: "Piece" }
  field { name: "trainer" number: 2 type_name: "Trainer" }
  field { name: "normalizer" number: 3 type_name: "Normalizer" }
}
"""
_UNKNOWN, _CONTROL = 2, 3


class Unigram:
    def __init__(self, description: dict[str, Any]) -> None:
        rules = description["normalizer"]
        (table,) = (
            rule["precompiled_charsmap"]
            for rule in rules.get("normalizers", [rules])
            if rule["type"] == "Precompiled"
        )
        # Made anew, since the hub's own SentencePiece file numbers the pieces differently.
        model = _model_class()(normalizer={"table": base64.b64decode(table)})
        for piece, score in description["model"]["vocab"]:
            model.pieces.add(piece=piece, score=score)
        for added in description["added_tokens"]:
            if added["special"] and added["id"] < len(model.pieces):
                model.pieces[added["id"]].type = _CONTROL
        model.trainer.unk_id = unknown = description["model"]["unk_id"]
        model.pieces[unknown].type = _UNKNOWN
        # The tokeniser's own constructor takes seconds to turn this into a tensor.
        self._model = pywrap_model_converter.convert_sentencepiece_model(model.SerializeToString())

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        model = tf.constant(np.frombuffer(self._model, np.uint8))
        ids, splits = gen_fast_sentencepiece_tokenizer.tf_text_fast_sentencepiece_tokenize(
            model, texts, 0, 0, False, False, False
        )
        return tf.RaggedTensor.from_row_splits(
            tf.cast(ids, tf.int64), tf.cast(splits, tf.int64), validate=False
        )


def _model_class() -> Any:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_FORMAT, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
