"""Raw text as lower-case words, in any script."""

import tensorflow as tf

from reviewflow.models.classic.settings import ClassicText
from reviewflow.transform.words import BREAK, UNSPACED_CHARACTER

_OTHER_PUNCTUATION = r"[^\P{P}[:ascii:]’]"
_ASCII_PUNCTUATION_BUT_APOSTROPHE = r"[^[:^punct:]']"


def split_words(texts: tf.Tensor, settings: ClassicText) -> tf.RaggedTensor:
    """Strings [n] as tokens [n, None]: valid UTF-8, never empty, and free of white space.

    In a script that is written without spaces, each character is a token.

    >>> split_words(["It's GOOD,<br />很好。"], ClassicText(punctuation="delete"))
    [["its", "good", "很", "好"]]
    """
    separators = [BREAK]
    if not settings.keep:
        separators.append(_OTHER_PUNCTUATION)
        if settings.punctuation == "split":
            separators.append(_ASCII_PUNCTUATION_BUT_APOSTROPHE)
    # Before lower-casing, which stops at a NUL. It also turns invalid bytes into U+FFFD.
    texts = tf.strings.regex_replace(texts, "|".join(separators), " ")
    texts = tf.strings.lower(texts, encoding="utf-8")
    if settings.keep:
        texts = tf.strings.regex_replace(texts, f"((?:{settings.keep}| )+)|.", r"\1")
    elif settings.punctuation == "delete":
        texts = tf.strings.regex_replace(texts, "[[:punct:]’]", "")
    else:
        texts = tf.strings.regex_replace(texts, "’", "'")
    return tf.strings.split(tf.strings.regex_replace(texts, UNSPACED_CHARACTER, r" \0 "))
