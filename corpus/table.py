"""What every format is read into: named cells, row by row."""

import json
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    import pyarrow as pa

SAMPLE_ROWS = 1_000
_SAMPLE_CHARACTERS = 2_000_000

T = TypeVar("T")


class Unreadable(NamedTuple):
    """Stands for a row that cannot be used."""

    reason: str
    advice: str = ""
    expected: bool = False
    """A sound file can have any number of such rows, so they never stop the reading."""


class SheetError(str):
    """A spreadsheet's cell that holds an error, such as #NAME?, in place of a value."""


Cells = dict[str, Any]
Row = tuple[int, Cells | Unreadable]
"""A row's number in its file, from 1, and what it holds.

An empty row between others has no cells. It is no example, but scoring gives it an answer.
"""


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
    partitions: Sequence[str] = ()
    """The columns that the folders' names give, and which so have one value in this file."""
    alone: bool = False
    """No other table is read with it."""
    annotated: Sequence[str] = ()
    """The columns that a labelling tool says are labels."""
    partly_labelled: bool = False
    """From a labelling tool, so it is no fault that rows are still without a label."""
    gridded: bool = False
    """CSV or a sheet, which people add to by hand."""
    keyed: bool = False
    """Each row names its own cells."""

    def place(self, number: int) -> tuple[str, int]:
        """The file and row to look at."""
        return (self.documents[number - 1], 1) if self.documents else (self.file, number)

    def sample(self) -> list[Cells]:
        """The first readable rows, which `rows` will still give."""
        first, self.rows = peek(self.rows)
        return [cells for _, cells in first if cells and isinstance(cells, dict)]

    def is_all_sampled(self) -> bool:
        """Whether the sample is all that is read."""
        first, self.rows = peek(self.rows)
        beyond = list(islice(self.rows, len(first) + 1))
        self.rows = chain(beyond, self.rows)
        return self.alone and len(beyond) == len(first)

    def look_further(self, is_wanted: Callable[[str], bool]) -> list[str]:
        """The first wanted columns that later rows bring in. They are added to `names`."""
        found: list[str] = []
        if self.keyed:
            passed = tempfile.TemporaryFile()  # noqa: SIM115 - closed once it is read back
            for row in self.rows:
                pickle.dump(row, passed)
                if isinstance(row[1], dict) and (found := list(filter(is_wanted, row[1]))):
                    break
            self.rows = chain(_read_back(passed), self.rows)
            self.names += [name for name in found if name not in self.names]
        return found


def _read_back(passed: IO[bytes]) -> Iterator[Row]:
    with passed:
        size = passed.tell()
        passed.seek(0)
        while passed.tell() < size:
            yield pickle.load(passed)


def table_of_records(file: str, rows: Iterator[Row]) -> Table:
    """A table whose rows each name their own cells."""
    table = Table(file, [], rows, keyed=True)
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
