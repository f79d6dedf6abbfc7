"""RoBERTa's tokeniser. TensorFlow Text has none, so it is in core ops."""

from typing import Any

import numpy as np
import tensorflow as tf

from reviewflow.transform.words import split_at

_WORD = r"'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^ \pL\pN]+"
# Each merge is a pass over the batch, so a word's length is bounded.
_LONGEST_WORD = ".{200}"
_NEVER = 2**62


class BytePairs:
    def __init__(self, description: dict[str, Any]) -> None:
        ids, rules = description["model"]["vocab"], description["pre_tokenizer"]
        if rules["type"] != "ByteLevel":
            raise ValueError(f"BPE with a pre-tokenizer of the type {rules['type']}")
        self._start = " " if rules["add_prefix_space"] else ""
        self._of_byte = np.array([ids[letter] for letter in _byte_letters()], np.int64)
        merges = [m.split(" ") if isinstance(m, str) else m for m in description["model"]["merges"]]
        pairs = np.array([ids[left] << 32 | ids[right] for left, right in merges] + [_NEVER])
        self._ranks = np.argsort(pairs, kind="stable")
        self._pairs = pairs[self._ranks]
        self._merged = np.array([ids[left + right] for left, right in merges] + [0])

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        lines = tf.strings.regex_replace(self._start + texts, _WORD, "\\0\n")
        words = split_at(tf.strings.regex_replace(lines, _LONGEST_WORD, "\\0\n"), "\n")
        distinct, copies = tf.unique(words.values)
        lengths = tf.strings.length(distinct)
        octets = tf.io.decode_raw(tf.strings.reduce_join(distinct), tf.uint8)
        ids, owners = self._merge(
            tf.gather(self._of_byte, tf.cast(octets, tf.int32)),
            tf.repeat(tf.range(tf.size(distinct)), lengths),
        )
        splits = tf.searchsorted(owners, tf.range(tf.size(distinct) + 1), out_type=tf.int64)
        places = tf.ragged.range(tf.gather(splits, copies), tf.gather(splits, copies + 1))
        return tf.RaggedTensor.from_row_splits(
            tf.gather(ids, places.values),
            tf.gather(places.row_splits, words.row_splits),
            validate=False,
        )

    def _merge(self, ids: tf.Tensor, owners: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """In every word at once, the first of its best pairs is merged until it has none."""
        known, ranks, merged = map(tf.constant, (self._pairs, self._ranks, self._merged))

        def step(_: tf.Tensor, ids: tf.Tensor, owners: tf.Tensor) -> tuple[tf.Tensor, ...]:
            pairs = ids * 2**32 + tf.roll(ids, -1, 0)
            at = tf.searchsorted(known, pairs)
            rank = tf.gather(ranks, at)
            inside = owners == tf.pad(owners, [[0, 1]], constant_values=-1)[1:]
            able = inside & (tf.gather(known, at) == pairs)
            turn = tf.where(able, rank * 2**32 + tf.range(tf.size(ids, tf.int64)), _NEVER)
            first = tf.math.unsorted_segment_min(turn, owners, tf.size(ids))
            chosen = able & (turn == tf.gather(first, owners))
            kept = tf.where(~tf.roll(chosen, 1, 0))[:, 0]
            ids = tf.where(chosen, tf.gather(merged, rank), ids)
            return tf.reduce_any(chosen), tf.gather(ids, kept), tf.gather(owners, kept)

        shapes = (tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([None]))
        start = (tf.size(ids) > 0, ids, owners)
        return tf.while_loop(lambda going, *_: going, step, start, shapes)[1:]


def _byte_letters() -> list[str]:
    """How a vocabulary spells each byte: as itself if it is visible, or else past Latin-1."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return [chr(256 + hidden.index(byte) if byte in hidden else byte) for byte in range(256)]
