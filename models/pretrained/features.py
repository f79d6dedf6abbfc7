"""The pretrained member's part of `preprocessing_fn`: each encoder's subword ids."""

from functools import lru_cache

import tensorflow as tf

from reviewflow.models.pretrained.checkpoint import Architecture
from reviewflow.models.pretrained.source import Reading, Source
from reviewflow.models.pretrained.subwords.tokenizer import Tokenizer
from reviewflow.models.pretrained.subwords.windows import shortened
from reviewflow.transform.preprocessing import Features

LONGEST_WINDOW = 384


def subwords_key(number: int) -> str:
    return f"subwords_{number}"


def subword_features(texts: tf.Tensor, reading: Reading) -> Features:
    return {
        subwords_key(number): shortened(tokenizer_of(source)(texts), window_of(source))
        for number, source in enumerate(reading.sources)
    }


def window_of(source: Source) -> int:
    return min(Architecture.read(source.folder()).most_tokens, LONGEST_WINDOW)


@lru_cache(maxsize=2)
def tokenizer_of(source: Source) -> Tokenizer:
    return Tokenizer(source.folder(), source.prefix)
