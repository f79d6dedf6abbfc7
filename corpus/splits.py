"""Which split a row belongs to.

Keys and positions are part of the workspace format: a change here would move rows that a live
model trained on into the gate's split. No setting reaches this module.
"""

import re
import unicodedata
from hashlib import blake2b
from typing import Literal

import numpy as np
import pyarrow as pa

GATE_SHARE = 0.1
"""Positions below it are the gate's."""

_ASCII_SPACE = b" \t\n\r\x0b\x0c"
# What NFKD leaves of the other spaces, and marks that only steer how a line is laid out.
_OTHER_SPACE = re.compile("[\x85\xad\u1680\u200b\u200e\u200f\u2028\u2029\u2060\ufeff]")
_HTML_BREAK = re.compile(rb"<br/?>")
_RUN_OF_MARKS = re.compile(r"((?:[^\w\s]|[\uff9e\uff9f]){64})")


def normalized(form: Literal["NFC", "NFKD"], text: str) -> str:
    """Unicode normalisation. It is quadratic in a run of combining marks, so long runs are cut."""
    if len(text) < 10_000 or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _RUN_OF_MARKS.split(text))


def essence(text: str) -> bytes:
    """What is left of a text without its case, spacing and HTML breaks."""
    if not text.isascii():
        text = _OTHER_SPACE.sub("", normalized("NFKD", text))
    return _HTML_BREAK.sub(b"", text.casefold().encode().translate(None, _ASCII_SPACE))


def text_keys(texts: pa.Array) -> np.ndarray:
    """An int64 for each text, blind to Unicode normal form, case, whitespace and `<br />`."""
    digests = (blake2b(essence(text), digest_size=8).digest() for text in texts.to_pylist())
    return np.frombuffer(b"".join(digests), dtype="<i8").astype(np.int64)


def split_positions(keys: np.ndarray) -> np.ndarray:
    """A float in [0, 1) for each key, spread evenly."""
    return (np.asarray(keys, dtype=np.int64).view(np.uint64) >> np.uint64(11)) / 2.0**53
