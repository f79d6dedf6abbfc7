"""Raw text as tokens: words, marks and emoji, or characters where words say too little."""

import tensorflow as tf

from reviewflow.transform.words import BREAK, UNSPACED_CHARACTER, split_at

MOST_BYTES = 65_536

# Commas and quotation marks are common, and tell nothing that their neighbours do not.
_SEPARATOR = rf'{BREAK}|[,"“”]'
_MARK = r"[^\pL\pM\pN ']\pM*|\B'|'\B"
# Korean has spaces, but its words take too many forms to be counted whole.
_STANDS_ALONE = rf"{_MARK}|{UNSPACED_CHARACTER}|\p{{Hangul}}"


def space_tokens(texts: tf.Tensor) -> tf.Tensor:
    """The first MOST_BYTES of each text in lower case, with spaces around every token.

    >>> tf.strings.split(space_tokens(["It's GOOD,<br />9/10 很好!"]))
    [["it's", "good", "9", "/", "10", "很", "好", "!"]]
    """
    texts = tf.strings.regex_replace(tf.strings.substr(texts, 0, MOST_BYTES), _SEPARATOR, " ")
    texts = tf.strings.regex_replace(tf.strings.lower(texts, encoding="utf-8"), "’", "'")
    return tf.strings.regex_replace(texts, _STANDS_ALONE, r" \0 ")


def split_tokens(spaced: tf.Tensor) -> tf.RaggedTensor:
    return split_at(spaced, " ")


def hash_tokens(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    """int64 values that also fit in an int32."""
    return tokens.with_values(tf.strings.to_hash_bucket_fast(tokens.values, 2**31 - 1))
