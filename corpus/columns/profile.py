"""What a sample of a column's values says about it."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

from reviewflow.corpus.labels import label_key
from reviewflow.corpus.table import Unreadable, as_text

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?")
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T][\d:.+\-Z APM]*)?"
    r"|\d{1,2} \w{3,9},? \d{4}|\w{2,9} \d{1,2}, \d{4}"
    r"|.{0,20}\d:\d\d:\d\d.{0,12}"
)
_LONGEST_CLASS_NAME = 60

_FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "false", "no", "n", ""), False),
}


@lru_cache(256)
def as_flag(value: str) -> bool | None:
    """What a cell in a column for one tag says, or None if it is no yes or no."""
    return _FLAGS.get(label_key(value[:20]))


def is_number(value: str) -> bool:
    return len(value) < 40 and _NUMBER.fullmatch(value) is not None


def word_count(value: str) -> float:
    """Roughly, and only of the start. Scripts without spaces count a word per two characters."""
    start = value[:400]
    unspaced = 0 if start.isascii() else sum(character >= "\u0e00" for character in start)
    return max(len(start.split()), unspaced / 2)


class Profile:
    def __init__(self, cells: Iterable[Any]) -> None:
        texts = [as_text(cell).strip() for cell in cells if not isinstance(cell, Unreadable)]
        self.rows = len(texts)
        self.values = [text for text in texts if text]
        self.counts = Counter(self.values)
        self.mostly_filled = bool(self.values) and 2 * len(self.values) >= len(texts)

    def _mostly(self, tests: Iterable[object]) -> bool:
        return bool(self.values) and sum(map(bool, tests)) >= 0.9 * len(self.values)

    @cached_property
    def numbers(self) -> bool:
        return self._mostly(map(is_number, self.values))

    @cached_property
    def dates(self) -> bool:
        return self._mostly(len(value) < 45 and _DATE.fullmatch(value) for value in self.values)

    @cached_property
    def mean_words(self) -> float:
        return sum(map(word_count, self.values)) / max(len(self.values), 1)

    @cached_property
    def flags(self) -> bool:
        return not self.values or self._mostly(as_flag(value) is not None for value in self.values)

    @property
    def ones(self) -> int:
        return sum(count for value, count in self.counts.items() if as_flag(value))

    @property
    def repeats(self) -> bool:
        return len(self.counts) <= max(0.6 * len(self.values), 2) and not self.dates

    @cached_property
    def classes(self) -> bool:
        """Short values that repeat."""
        return (
            self.repeats
            and self.mean_words < 4
            and self._mostly(len(value) <= _LONGEST_CLASS_NAME for value in self.values)
        )

    @cached_property
    def prose(self) -> bool:
        nested = self._mostly(value[0] + value[-1] in ("[]", "{}") for value in self.values)
        return self.mostly_filled and self.mean_words >= 2.5 and not (self.dates or nested)

    @property
    def unique(self) -> bool:
        """Nearly every row has a value of its own, in a sample large enough to tell."""
        return len(self.values) >= 20 and len(self.counts) > 0.9 * len(self.values)
