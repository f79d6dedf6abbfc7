"""BERT's tokeniser."""

from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text
from tensorflow_text.core.pybinds import pywrap_fast_wordpiece_tokenizer_model_builder as builder

from reviewflow.transform.words import split_at

_DROPPED = r"[\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"\pP!-/:-@\[-`{-~"
_CHINESE = (
    r"\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}"
    r"\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}"
)


class WordPiece:
    def __init__(self, description: dict[str, Any]) -> None:
        model, rules = description["model"], description["normalizer"]
        if rules["type"] != "BertNormalizer":
            raise ValueError(f"WordPiece with a normalizer of the type {rules['type']}")
        self._lower = rules["lowercase"]
        self._strip = self._lower if rules["strip_accents"] is None else rules["strip_accents"]
        self._alone = f"[{_PUNCTUATION}{_CHINESE if rules['handle_chinese_chars'] else ''}]"
        self._unknown, self._longest = model["unk_token"], model["max_input_chars_per_word"]
        pieces = sorted(model["vocab"], key=model["vocab"].get)
        if model["vocab"][pieces[-1]] != len(pieces) - 1:
            raise ValueError("gaps among the ids")
        # The tokeniser's own constructor takes a second to turn this into a tensor.
        self._model = builder.build_fast_wordpiece_model(
            pieces,
            4 * self._longest,
            model["continuing_subword_prefix"],
            self._unknown,
            True,
            False,
        )

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        replace = tf.strings.regex_replace
        texts = replace(texts, _DROPPED, "")
        if self._strip:
            texts = replace(tensorflow_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
        if self._lower:
            # The encoder learned from text in which a final sigma was lowered like any other.
            texts = tf.strings.lower(replace(texts, "Σ", "σ"), encoding="utf-8")
        texts = replace(texts, self._alone, r" \0 ")
        words = split_at(replace(texts, f"[^ ]{{{self._longest + 1},}}", self._unknown), " ")
        tokenizer = tensorflow_text.FastWordpieceTokenizer(
            model_buffer=tf.constant(np.frombuffer(self._model, np.uint8))
        )
        ids = tokenizer.tokenize(words.values)
        splits = tf.gather(ids.row_splits, words.row_splits)
        return tf.RaggedTensor.from_row_splits(ids.values, splits, validate=False)
