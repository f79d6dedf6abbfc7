"""The text of a row, and what makes it unusable."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from reviewflow.corpus.limits import MAX_TEXT_CHARACTERS
from reviewflow.corpus.table import Cells, SheetError, Table, Unreadable, as_text
from reviewflow.errors import DataError
from reviewflow.features import TEXT_SEPARATOR

_BATCH_ROWS = 4_096
_BATCH_CHARACTERS = 4_000_000


class TextRow(NamedTuple):
    text: str
    label: str | list[str]
    cells: Cells


UNDECODABLE = Unreadable(
    "bytes that are not valid text", "Save the file as UTF-8, or set data.encoding."
)
_SHEET_ERROR = Unreadable(
    "a spreadsheet error, or a formula with no saved value",
    "Mend the cell and save the workbook. Text that starts with =, + or - needs a leading '.",
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_unicode(text: str) -> bool:
    """False if it has bytes that did not decode, or half of a JSON surrogate pair."""
    return text.isascii() or not _SURROGATE.search(text)


def mended(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def batched(rows: Iterable[TextRow]) -> Iterator[list[TextRow]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.text)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def string_array(texts: Sequence[str]) -> pa.Array:
    """`pa.array(texts)`, less the import of pandas that it sets off: a sixth of `check`'s time."""
    encoded = [text.encode() for text in texts]
    offsets = array("i", accumulate(map(len, encoded), initial=0))
    return pa.StringArray.from_buffers(
        len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )


def fault_in(cell: object) -> Unreadable | None:
    if isinstance(cell, SheetError):
        return _SHEET_ERROR
    return cell if isinstance(cell, Unreadable) else None


def text_of(table: Table, number: int, cells: Cells, columns: Sequence[str]) -> str | Unreadable:
    """The row's text columns, joined. Raises DataError past the limit."""
    text = cells.get(columns[0]) if len(columns) == 1 else None
    if type(text) is not str:
        pieces = [cells.get(name) for name in columns]
        if fault := next(filter(None, map(fault_in, pieces)), None):
            return fault
        text = TEXT_SEPARATOR.join(map(as_text, pieces))
    if len(text) > MAX_TEXT_CHARACTERS:
        file, row = table.place(number)
        raise DataError(
            f"{file}, row {row}: the text is longer than the limit of {MAX_TEXT_CHARACTERS:,} "
            "characters. Shorten it or remove it."
        )
    return text if is_unicode(text) else UNDECODABLE


def refusal(table: Table, number: int, fault: Unreadable) -> str:
    """Where, what, and what next."""
    file, row = table.place(number)
    return f"{file}, row {row}: {fault.reason}. {fault.advice}"
