"""The n-grams of a batch of texts, as keys made by integer arithmetic."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

# A key holds a hash, then the n-gram's kind, then bits left clear for packing a row or a class.
SPARE_BITS = 16
_KIND_BITS = 3
_MULTIPLIER = -7046029254386353131  # 2**64 over the golden ratio

# Kinds 0 to 3 are runs of one to four tokens, and kinds 4 to 6 runs of three to five characters.
_FIRST_SPELLING_KIND = 4
_SPELLING_LENGTHS = range(3, 6)

_LONGEST_CHARACTER_TOKEN = 1.8
_SHORT_TEXT_CHARACTERS = 200
_FEW_CHARACTERS = 3_000_000
_MANY_CHARACTERS = 12_000_000


@dataclass(frozen=True)
class GramPlan:
    """Which n-grams are counted."""

    order: int
    """Runs of up to this many tokens."""
    spelling: bool
    """Also runs of characters, which make up for words that are rare or misspelt."""

    @classmethod
    def for_data(cls, texts: int, tokens: int, characters: int) -> "GramPlan":
        if characters < _LONGEST_CHARACTER_TOKEN * tokens:
            return cls(order=4, spelling=False)
        short = characters <= _SHORT_TEXT_CHARACTERS * texts
        return cls(order=3, spelling=characters <= (_MANY_CHARACTERS if short else _FEW_CHARACTERS))


@dataclass(frozen=True)
class Grams:
    """Every occurrence of an n-gram, flat: first `order` runs over the tokens, then spelling."""

    keys: tf.Tensor
    texts: tf.Tensor
    """Which text holds each."""
    spelt_tokens: tf.Tensor | None
    """For each run of characters, the token in which it ends."""


def grams_of(plan: GramPlan, hashes: tf.RaggedTensor, tokens: tf.RaggedTensor | None) -> Grams:
    """`tokens` are needed only for spelling."""
    texts = text_of_each(hashes)
    keys = _keys(_runs(hashes.values, texts, plan.order), first_kind=0)
    if not plan.spelling or tokens is None:
        return Grams(keys, tf.tile(texts, [plan.order]), None)

    splits, characters = tf.raw_ops.UnicodeDecode(input=tokens.values + " ", input_encoding="UTF-8")
    owners = text_of_each(tf.RaggedTensor.from_row_splits(characters, splits, validate=False))
    spelt_texts = tf.gather(texts, owners)
    runs = _runs(tf.cast(characters, tf.int64), spelt_texts, _SPELLING_LENGTHS[-1])
    kinds = len(_SPELLING_LENGTHS)
    return Grams(
        tf.concat([keys, _keys(runs[-kinds:], _FIRST_SPELLING_KIND)], 0),
        tf.concat([texts] * plan.order + [spelt_texts] * kinds, 0),
        tf.tile(owners, [kinds]),
    )


def text_of_each(ragged: tf.RaggedTensor) -> tf.Tensor:
    """`value_rowids`, in far fewer ops."""
    items = tf.range(tf.size(ragged.values, tf.int64))
    return tf.searchsorted(ragged.row_limits(), items, side="right", out_type=tf.int64)


def kinds_of(keys: np.ndarray) -> np.ndarray:
    return (keys >> SPARE_BITS) & (2**_KIND_BITS - 1)


def _runs(values: tf.Tensor, texts: tf.Tensor, longest: int) -> list[tf.Tensor]:
    """Hashes of the runs of 1 to `longest` values that end at each, cut at its text's start."""

    def before(sequence: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.constant([-1], tf.int64), sequence], 0)[:-1]

    continues = tf.cast(before(texts) == texts, tf.int64)
    runs = [(values + 1) * _MULTIPLIER]
    for _ in range(1, longest):
        runs.append(before(runs[-1]) * continues * _MULTIPLIER + runs[0])
    return runs


def _keys(runs: list[tf.Tensor], first_kind: int) -> tf.Tensor:
    hash_bits = -(2 ** (SPARE_BITS + _KIND_BITS))
    kinds = enumerate(runs, first_kind)
    return tf.concat([(run & hash_bits) + (kind << SPARE_BITS) for kind, run in kinds], 0)
