"""Rows of cells without names, as in CSV or a sheet: where the header is, and if there is one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.profile import Profile, is_number, word_count
from reviewflow.corpus.limits import MAX_COLUMNS
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import Row, Table, Unreadable, as_text, counted, listed, peek
from reviewflow.errors import DataError

GridRow = tuple[int, Sequence[Any] | Unreadable]
Sample = list[tuple[int, list[str]]]

_MOST_TITLE_ROWS = 30
_TOO_MANY = Unreadable(
    "more fields than there are columns", "Put quotes around text that contains the separator."
)
_TOO_FEW = Unreadable(
    "fewer fields than there are columns", "Put quotes around text that contains a line break."
)
_REPEATED_HEADER = Unreadable("a repeat of the header", "Remove it.")


@dataclass(frozen=True)
class Header:
    row: int
    """Its row number, or 0 if there is none."""
    cells: list[str]
    names: list[str]
    """Distinct and not empty. A column without a name is called by its position."""
    widths: frozenset[int]
    """How many cells a sound row has."""


def sample_of(rows: Iterable[GridRow]) -> Sample:
    """The rows that hold something, as trimmed text."""
    readable = ((number, cells) for number, cells in rows if not isinstance(cells, Unreadable))
    trimmed = ((number, [as_text(cell).strip() for cell in cells]) for number, cells in readable)
    return [(number, cells) for number, cells in trimmed if any(cells)]


def profiles_of(sample: Sample, width: int) -> list[Profile]:
    rows = [cells for _, cells in sample if len(cells) == width]
    return [Profile(cells[column] for cells in rows) for column in range(width)]


def usual_width(sample: Sample) -> int:
    widths = Counter(len(cells) for _, cells in sample)
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


def named_header(sample: Sample, data: DataSettings) -> int | None:
    """The index of the row that holds the most well-known or asked-for column names."""
    asked = {name.strip().casefold() for name in [*data.text, *data.label_columns]}
    width = usual_width(sample)
    best, best_score = None, (0, 0)
    for index, (_, cells) in enumerate(sample[:_MOST_TITLE_ROWS]):
        known = {
            c for c in cells if (names.is_known(c) or c.casefold() in asked) and not is_number(c)
        }
        if not known:
            continue
        # A class can be called `spam` or `question`, but then its name comes up again.
        others = [other for _, other in sample if len(other) == len(cells) and other != cells]
        values = {c for i, c in enumerate(cells) if c and any(other[i] == c for other in others)}
        score = (len(known - values), _filled(cells))
        like_data = (
            values
            or any(is_number(cell) or word_count(cell) > 4 for cell in cells)
            or (
                any(_filled(above) >= score[1] for _, above in sample[:index])
                and not _is_set_off(sample, index, width)
            )
        )
        sure = score[0] > 1 or (index == 0 and {"text", "label"} & set(map(names.plain, known)))
        if score > best_score and (sure or not like_data):
            best, best_score = index, score
            if score[0] > 1 and len(cells) >= width:
                break
    # A title such as `Reviews` is not the header of a wider table.
    return None if best_score[1] == 1 and width > 2 else best


def _is_set_off(sample: Sample, index: int, width: int) -> bool:
    """In a single column, only a gap or `#` tells the lines above a header from the texts."""
    number, cells = sample[index]
    after_gap = number > sample[index - 1][0] + 1
    comments = all(above[0].startswith("#") for _, above in sample[:index])
    return width == 1 and index < 4 and names.plain(cells[0]) == "text" and (after_gap or comments)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _are_pandas_numbers(cells: list[str]) -> bool:
    counting = [str(number) for number in range(len(cells))]
    return len(cells) > 1 and cells in (counting, ["", *counting[:-1]])


def _first_full_row(sample: Sample) -> int:
    width = usual_width(sample)
    filled = mode(_filled(cells) for _, cells in sample)
    least = max(filled - 1, min(filled, 2))
    for index, (_, cells) in enumerate(sample[:_MOST_TITLE_ROWS]):
        if abs(len(cells) - width) <= 1 and (_filled(cells) >= least or _are_pandas_numbers(cells)):
            return index
    return 0


def _is_header(cells: list[str], below: Sample) -> bool | None:
    """Whether a row is unlike those below it, or None if that cannot be told."""
    if _are_pandas_numbers(cells):
        return True
    width = usual_width(below)
    strong, weak = set(), set()
    for cell, column in zip(cells[:width], profiles_of(below, max(width, 1)), strict=False):
        if not cell or not column.values:
            continue
        if column.numbers:
            strong.add(not is_number(cell))
        elif column.classes and cell in column.counts:
            strong.add(False)
        elif column.classes:
            rare = sum(count == 1 for count in column.counts.values())
            if rare < 0.05 * len(column.values):
                weak.add(True)
        elif word_count(cell) >= 3:
            weak.add(False)
        elif column.prose and len(cells) > 1 and word_count(cell) == 1:
            weak.add(True)
    votes = strong or weak or ({False} if len(cells) == 1 or not below else set())
    return votes.pop() if len(votes) == 1 else None


def find_header(file: str, sample: Sample, data: DataSettings) -> Header:
    if not sample:
        return Header(0, [], [], frozenset())
    if max(len(cells) for _, cells in sample) > MAX_COLUMNS:
        raise DataError(f"{file} has more than the limit of {MAX_COLUMNS:,} columns. Remove some.")
    index = None if data.header is False else named_header(sample, data)
    if index is None and data.header is not False:
        first = _first_full_row(sample)
        number, cells = sample[first]
        is_header = data.header or _is_header(cells, sample[first + 1 :])
        if is_header is None:
            raise DataError(
                f"{file}, row {number}: cannot tell whether this row holds column names or data. "
                "Add --set data.header=true or --set data.header=false.",
                listed(cells),
            )
        index = first if is_header else None
    if index is None:
        width = usual_width(sample)
        return Header(0, [], _distinct([""] * width), frozenset({width}))
    return _header_at(sample, index)


def _header_at(sample: Sample, index: int) -> Header:
    (number, cells), below = sample[index], sample[index + 1 :]
    width = usual_width(below)
    usual = [row for _, row in below if len(row) == width]
    widths = {len(cells)}
    if not any(any(row[min(width, len(cells)) :]) for row in [cells, *usual]) and usual:
        widths.add(width)  # a separator at the end of only the header, or of only the rows
    elif width == len(cells) + 1 and [row[0] for row in usual[:3]] == ["1", "2", "3"]:
        cells, widths = ["", *cells], {width}  # R writes no name above its row numbers
    return Header(number, cells, _distinct(cells), frozenset(widths))


def _distinct(cells: list[str]) -> list[str]:
    written = set(cells)
    taken: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell or str(position)
        while name in taken or (not cell and name in written):
            name = f"{name} ({position})"
        taken[name] = None
    return list(taken)


def grid_table(
    file: str, rows: Iterator[GridRow], data: DataSettings, header: Header | None = None
) -> Table:
    if header is None:
        first, rows = peek(rows)
        header = find_header(file, sample_of(first), data)
    notes = []
    if header.names and not header.row:
        notes.append("no header, so columns go by position, from 1")
    return Table(file, header.names, _named_rows(rows, header, notes), notes, gridded=True)


def _named_rows(rows: Iterator[GridRow], header: Header, notes: list[str]) -> Iterator[Row]:
    above = empty = 0
    blanks: list[int] = []
    # Files joined with cat bring their headers along, and their byte-order marks.
    first, *rest = header.cells or [""]
    repeats = [[first, *rest], [f"\ufeff{first}", *rest]] if rest else []
    for number, cells in rows:
        if isinstance(cells, Unreadable):
            if number > header.row:
                yield number, cells
        elif not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells):
            if number <= header.row:
                continue
            if len(cells) == len(header.names) == 1:
                yield from _in_place(blanks)
                yield number, {header.names[0]: cells[0]}  # an empty text, written on purpose
            elif len(header.names) == 1 or len(cells) in header.widths:
                blanks.append(number)
            else:
                empty += 1
        elif number <= header.row:
            above += number < header.row
        elif len(cells) not in header.widths:
            yield number, _TOO_MANY if len(cells) > len(header.names) else _TOO_FEW
        elif cells in repeats:
            yield number, _REPEATED_HEADER
        else:
            if blanks:
                yield from _in_place(blanks)
            yield number, dict(zip(header.names, cells, strict=False))
    if above:
        notes.append(f"passed over {counted(above, 'row')} above the header in row {header.row}")
    if empty := empty + len(blanks):
        notes.append(f"passed over {counted(empty, 'empty row')}")


def _in_place(blanks: list[int]) -> Iterator[Row]:
    """Empty rows that turned out to lie within the table, and not below it."""
    yield from ((number, {}) for number in blanks)
    blanks.clear()
