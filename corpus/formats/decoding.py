"""Bytes as text, and text as lines."""

import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from reviewflow.corpus.limits import MAX_ROW_CHARACTERS, row_too_long
from reviewflow.corpus.table import listed

_BLOCK_BYTES = 1 << 16
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2", "mac-roman"),
)
_ASCII = bytes(range(128))


def open_text(stream: IO[bytes], encoding: str | None, notes: list[str]) -> IO[str]:
    """`stream` as text. Bytes that don't decode become surrogates, for the row to be named.

    Lines end as the first does, so a lone CR in a file of LFs is text: pandas writes it unquoted.
    """
    encoding = encoding or _encoding_of(_first_bytes_past_ascii(stream), notes)
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    start = text.read(_BLOCK_BYTES)
    text.seek(0)
    text.reconfigure(newline="\n" if re.match(r"[^\r\n]*+\r*+\n", start) else "")
    if start.startswith("\ufeff"):
        text.read(1)
    return text


def _encoding_of(sample: bytes, notes: list[str]) -> str:
    import chardet

    # One damaged byte makes chardet rule UTF-8 out, so such bytes are kept from it.
    sound = sample.decode("utf-8", "ignore").encode()
    if 3 * len(sound.translate(None, _ASCII)) >= 2 * len(sample.translate(None, _ASCII)):
        sample = sound
    found = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    encoding = found["encoding"] or "utf-8"
    if not encoding.lower().startswith(("utf", "ascii")):
        # Notes are stored, so this shows characters and none of the user's words.
        shown = sorted(set(re.findall(r"[^\x00-\x7f]", sample.decode(encoding, "replace"))))
        notes.append(
            f"read as {encoding}, which gives characters such as {listed(shown[:6])}. "
            "If that is wrong, set data.encoding"
        )
    return encoding


def _first_bytes_past_ascii(stream: IO[bytes]) -> bytes:
    """The first bytes that say something of the encoding, which plain ASCII does not."""
    blocks = iter(partial(stream.read, _BLOCK_BYTES), b"")
    # In UTF-16, every other byte of English is zero.
    telling = (block for block in blocks if not block.isascii() or 3 * block.count(0) > len(block))
    sample = next(telling, b"") + stream.read(_BLOCK_BYTES)
    stream.seek(0)
    return sample


def lines_of(text: IO[str], file: str) -> Iterator[str]:
    """The lines with their ends. One past the limit is refused without being held whole."""
    for number, line in enumerate(iter(partial(text.readline, MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise row_too_long(file, number)
        yield line
