"""Rows at the edge of a hand-made table that are no examples: a title, units or totals."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from reviewflow.corpus.limits import MAX_CLASSES
from reviewflow.corpus.table import Cells, Row, Table, Unreadable, as_text

_MARGIN = Unreadable("a title, units or totals, and no text", expected=True)
_NO_TEXT = re.compile(r"\W*((grand |sub)?totals?|sum|average|mean)?\W*", re.IGNORECASE)
_FIRST_ROWS = 3
_ROWS_TO_TELL = 20


def skip_margins(table: Table, texts: Sequence[str], label: str) -> None:
    """Such a row has no text, and would be the only one of its class."""
    sample = table.sample()
    if not table.gridded or len(sample) < _ROWS_TO_TELL:
        return
    counts = Counter(as_text(cells.get(label)) for cells in sample)

    def is_margin(cells: Cells | Unreadable, rows_alike: Counter[str]) -> bool:
        if not isinstance(cells, dict) or not (own := as_text(cells.get(label))).strip():
            return False
        text = "".join(as_text(cells.get(name)) for name in texts)
        return rows_alike[own] == 1 and len(text) < 20 and bool(_NO_TEXT.fullmatch(text))

    def marked(rows: Iterator[Row]) -> Iterator[Row]:
        for number, cells in islice(rows, _FIRST_ROWS):
            yield number, _MARGIN if is_margin(cells, counts) else cells
        seen, last = Counter[str](), None
        for row in rows:
            if last:
                yield last
            last = row
            if isinstance(row[1], dict) and len(seen) <= MAX_CLASSES:
                seen[as_text(row[1].get(label))] += 1
        if last:
            yield last[0], _MARGIN if is_margin(last[1], seen | counts) else last[1]

    table.rows = marked(table.rows)
