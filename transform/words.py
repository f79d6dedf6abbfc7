"""How every family finds words, in any script."""

import tensorflow as tf

# RE2 pays for each match, so no pattern here matches a plain space.
BREAK = r"(?i:<br\s*/?>)|[^\P{Z} ]|[\p{Cc}\x{200B}\x{FEFF}]"
UNSPACED_CHARACTER = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]\p{M}*"
)


def split_at(texts: tf.Tensor, delimiter: str) -> tf.RaggedTensor:
    """The parts of each text that are not empty."""
    # The raw op: `tf.strings.split` wraps it in dozens more.
    places, parts, _ = tf.raw_ops.StringSplit(input=texts, delimiter=delimiter)
    rows = tf.range(tf.size(texts, tf.int64) + 1)
    splits = tf.searchsorted(places[:, 0], rows, out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(parts, splits, validate=False)
