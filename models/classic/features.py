"""The features of the classic networks: a text as the ids of its words."""

import tensorflow as tf

from reviewflow.features import TEXT, TOKENS, TRAIN, VALIDATION
from reviewflow.models.classic.settings import ClassicText
from reviewflow.models.classic.words import split_words
from reviewflow.tasks.task import Task
from reviewflow.transform.keys import FIRST_WORD_ID, IDS
from reviewflow.transform.preprocessing import Features
from reviewflow.transform.vocabulary import vocabulary, word_ids

ANALYSED_SPLITS: tuple[str, ...] = (TRAIN,)
TRANSFORMED_SPLITS: tuple[str, ...] = (TRAIN, VALIDATION)
SERVING_ONLY: tuple[str, ...] = (TOKENS,)


def features(inputs: dict[str, tf.Tensor], text: ClassicText, task: Task) -> Features:
    """TOKENS and their IDS, cut to length. Padding is left to the network."""
    tokens = split_words(inputs[TEXT], text)
    words = vocabulary(
        tokens.flat_values, text.vocabulary_size - FIRST_WORD_ID, skip=text.skip_commonest
    )
    tokens = _cut(tokens, text.length, keep_start=text.cut == "end")
    return {TOKENS: tokens, IDS: word_ids(tokens, words)}


def _cut(tokens: tf.RaggedTensor, length: int, *, keep_start: bool) -> tf.RaggedTensor:
    # Slicing a RaggedTensor does the same with several times the ops.
    starts, limits = tokens.row_starts(), tokens.row_limits()
    if keep_start:
        kept = tf.ragged.range(starts, tf.minimum(limits, starts + length))
    else:
        kept = tf.ragged.range(tf.maximum(starts, limits - length), limits)
    return kept.with_values(tf.gather(tokens.values, kept.values))
