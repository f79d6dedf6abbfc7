"""What every format is read into: named cells, row by row."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    import pyarrow as pa

SAMPLE_ROWS = 1_000
_SAMPLE_CHARACTERS = 2_000_000

T = TypeVar("T")


class Unreadable(NamedTuple):
    """Stands for a row that cannot be used."""

    reason: str
    advice: str = ""


Cells = dict[str, Any]
Row = tuple[int, Cells | Unreadable]
"""A row's number in its file, from 1, and what it holds."""


@dataclass
class Table:
    """Its rows can be read once, and only until the next table is opened."""

    file: str
    names: list[str]
    """The columns. Where each row names its own, those of the first rows."""
    rows: Iterator[Row]
    notes: list[str] = field(default_factory=list)
    """Complete once the rows have been read."""
    fixed: bool = False
    """The format itself says what the text is, so `--text` and `--label` are not needed."""
    schema: "pa.Schema | None" = None
    """The columns' types, where the file declares them."""
    documents: Sequence[str] = ()
    """The file of each row, where each row is a file."""

    def place(self, number: int) -> tuple[str, int]:
        """The file and row to look at."""
        return (self.documents[number - 1], 1) if self.documents else (self.file, number)

    def sample(self) -> list[Cells]:
        """The first readable rows, which `rows` will still give."""
        first, self.rows = peek(self.rows)
        return [cells for _, cells in first if isinstance(cells, dict)]


def table_of_records(file: str, rows: Iterator[Row]) -> Table:
    """A table whose rows each name their own cells."""
    table = Table(file, [], rows)
    table.names = list(dict.fromkeys(name for cells in table.sample() for name in cells))
    return table


def peek(items: Iterator[T], most: int = SAMPLE_ROWS) -> tuple[list[T], Iterator[T]]:
    """The first items, bounded in number and size, and an iterator over all of them."""
    first, size = [], 0
    for item in islice(items, most):
        first.append(item)
        size += len(str(item))
        if size > _SAMPLE_CHARACTERS:
            break
    return first, chain(first, items)


def as_text(value: Any) -> str:
    """A cell as its owner would write it. A missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Users' names or labels for a message: quoted, shortened, and not too many."""
    shown = ", ".join(repr(name if len(name) <= 40 else f"{name[:37]}...") for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
