"""The default model's part of `preprocessing_fn`. Nothing that it maps depends on a label."""

import tensorflow as tf

from reviewflow.features import LABEL, TEXT, TOKENS, TRAIN, UNLABELLED, VALIDATION
from reviewflow.models.common_settings import CommonText
from reviewflow.models.evidence.features.counts import count_grams
from reviewflow.models.evidence.features.grams import text_of_each
from reviewflow.models.evidence.features.tokens import hash_tokens, space_tokens, split_tokens
from reviewflow.tasks.task import Task
from reviewflow.transform.keys import FIRST_WORD_ID, IDS, SPLIT, SPLITS
from reviewflow.transform.vocabulary import vocabulary, word_ids

SPACED = "spaced"  # the tokens as one string
HASHES = "hashes"  # a hash of each token, in or out of the vocabulary
FINGERPRINT = "fingerprint"  # shared by exactly those texts that have the same tokens
_COUNTS = "counts"

ANALYSED_SPLITS: tuple[str, ...] = (TRAIN, VALIDATION, UNLABELLED)
TRANSFORMED_SPLITS = ANALYSED_SPLITS
SERVING_ONLY: tuple[str, ...] = (TOKENS, _COUNTS)


def features(
    inputs: dict[str, tf.Tensor], text: CommonText, task: Task
) -> dict[str, tf.Tensor | tf.RaggedTensor]:
    spaced = space_tokens(inputs[TEXT])
    tokens = split_tokens(spaced)
    hashes = hash_tokens(tokens)
    fingerprints = _fingerprints(hashes)
    words = vocabulary(tokens.values, text.vocabulary_size - FIRST_WORD_ID)
    labelled = tf.cast(inputs[SPLIT] != SPLITS.index(UNLABELLED), tf.int64)
    counts = count_grams(
        [spaced, inputs[LABEL], fingerprints, tokens.row_lengths(), labelled], task
    )
    return {
        SPACED: spaced,
        TOKENS: tokens,
        IDS: word_ids(tokens, words),
        HASHES: hashes,
        FINGERPRINT: fingerprints,
        # tf.Transform runs only the analyzers that some output depends on.
        _COUNTS: tf.fill(tf.shape(spaced), counts),
    }


def _fingerprints(hashes: tf.RaggedTensor) -> tf.Tensor:
    texts = text_of_each(hashes)
    places = tf.range(tf.size(texts, tf.int64)) - tf.gather(hashes.row_splits, texts)
    mixed = places * 2**31 + hashes.values
    for multiplier in (-4658895280553007687, -7723592293110705685):  # those of SplitMix64
        mixed *= multiplier
        mixed ^= tf.bitwise.right_shift(mixed, 29)
    return tf.math.unsorted_segment_sum(mixed, texts, hashes.nrows())
