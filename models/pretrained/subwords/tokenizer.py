"""Raw texts as the ids that an encoder reads."""

import json
from pathlib import Path
from typing import Any

import tensorflow as tf

from reviewflow.errors import SettingsError
from reviewflow.models.pretrained.checkpoint import TOKENIZER_FILE
from reviewflow.models.pretrained.subwords.byte_pairs import BytePairs
from reviewflow.models.pretrained.subwords.unigram import Unigram
from reviewflow.models.pretrained.subwords.windows import framed
from reviewflow.models.pretrained.subwords.wordpiece import WordPiece
from reviewflow.transform.words import BREAK

_KINDS: dict[str, Any] = {"WordPiece": WordPiece, "Unigram": Unigram, "BPE": BytePairs}
# More than any window holds, from each end of a text.
_END_BYTES = 6_000


class Tokenizer:
    """What looks like a special token in a text, such as `[SEP]`, stays text."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        path = folder / TOKENIZER_FILE
        try:
            description = json.loads(path.read_bytes())
            self._split = _KINDS[_kind(description["model"])](description)
            first, self.last = _marks(description["post_processor"])
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise SettingsError(
                f"{path} is not the tokenizer of a BERT, RoBERTa or XLM-R encoder: {error!r}."
            ) from None
        with tf.init_scope():
            self.first = [
                first,
                *self._split(tf.constant([prefix.strip()])).values.numpy().tolist(),
            ]

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Each text's int64 ids, with the encoder's marks around them."""
        return framed(self._split(_cleaned(texts)), self.first, self.last)


def _cleaned(texts: tf.Tensor) -> tf.Tensor:
    """Valid UTF-8 with single spaces, without the middle of a very long text."""
    lengths = tf.strings.length(texts)
    resume = tf.minimum(tf.maximum(lengths - _END_BYTES, _END_BYTES), lengths)
    texts = tf.strings.substr(texts, 0, _END_BYTES) + tf.strings.substr(texts, resume, lengths)
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
    texts = tf.strings.regex_replace(texts, BREAK, " ")
    return tf.strings.strip(tf.strings.regex_replace(texts, "  +", " "))


def _kind(model: dict[str, Any]) -> str:
    """Older files do not say."""
    guess = "BPE" if "merges" in model else "Unigram" if "unk_id" in model else "WordPiece"
    return model.get("type", guess)


def _marks(rules: dict[str, Any]) -> tuple[int, int]:
    """The ids that begin and end a text."""
    if "cls" in rules:
        return rules["cls"][1], rules["sep"][1]
    first, _, last = rules["single"]
    ids = [rules["special_tokens"][mark["SpecialToken"]["id"]]["ids"][0] for mark in (first, last)]
    return ids[0], ids[1]
