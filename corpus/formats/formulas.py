"""Apostrophes that keep a spreadsheet from running the text in a CSV cell, and their removal."""

import re
from collections.abc import Collection
from functools import cache

from reviewflow.corpus.columns.names import called
from reviewflow.corpus.columns.profile import is_number

_OWN_COLUMNS = frozenset({"predictedlabel", "suggestedlabel"})
# Earlier apostrophes are looked past, so that adding one can always be undone.
_FORMULA = r"""(?:['"]|[^\S\t\r\n])*+[=+\-@＝＋－＠]"""


@cache
def _cell_starts(separator: str, then: str) -> re.Pattern[str]:
    """Where a cell could start. Split at another separator, a row loses its quotes' protection."""
    others = ";\t\r\n" if separator == "," else ",;\t\r\n"
    return re.compile(rf"\A{then}(?='*+[\t\r]|{_FORMULA})|(?<=[{others}]){then}(?={_FORMULA})")


def guarded(text: str, separator: str) -> str:
    return text if is_number(text) else _cell_starts(separator, "").sub("'", text)


def unguarded(text: str, separator: str) -> str:
    return _cell_starts(separator, "'").sub("", text) if "'" in text else text


def other_readings(text: str) -> set[str]:
    """What a text may have been, if its sheet was converted or lost a column on the way."""
    return {change(text, mark) for change in (guarded, unguarded) for mark in ",\t"} - {text}


def was_guarded(columns: Collection[str]) -> bool:
    """Whether reviewflow wrote the table. In anyone else's, an apostrophe is part of the text."""
    return bool(called(_OWN_COLUMNS, columns))
