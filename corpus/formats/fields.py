"""Lines of CSV or TSV as fields.

The csv module parses, and what is valid is taken as it is. This adds the repair of what is not:
a stray quote never swallows the rows after it.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from reviewflow.corpus.columns.profile import Profile, is_number
from reviewflow.corpus.formats.grid import GridRow
from reviewflow.corpus.limits import MAX_ROW_CHARACTERS
from reviewflow.corpus.table import Unreadable, counted
from reviewflow.errors import DataError

_ENOUGH_LINES = 30
_MOST_ROWLIKE_LINES = 20
_SHARE_OF_SOUND_ROWS = 0.9
_LONE_CR = re.compile(r"(?<!\r)\r++(?!\n|\Z)")
_CR_STAND_IN = "\ud800"  # no decoder gives it
_ENCLOSED = re.compile(r'"([^"]*)"')
_STRAY_QUOTE = Unreadable(
    "a quote that is not closed",
    'Double each quote inside quoted text (""), or set data.quoted=false.',
)
_TWO_READINGS = Unreadable("either one text or several rows")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    """Empty if no character encloses fields."""
    sound_quotes: bool | None = None
    """Whether the file's other quotes show that a CSV writer wrote it, or that none did."""
    plain_quotes: bool = False
    """Quotes are mostly part of the text, so a line that has its fields is taken as it is."""
    spaced: bool = False
    """A space follows each separator."""
    widths: frozenset[int] = frozenset()
    """How many fields a sound row has. Empty while that is being found out."""
    landmarks: Mapping[int, Profile] = field(default_factory=dict)
    """The columns of numbers or classes, by which a line can be told to be a whole row."""

    def split(self, line: str) -> list[str]:
        """The line's fields, with quotes as ordinary characters."""
        line = line.rstrip("\r\n")
        fields = line.split(self.separator) if line else []
        return [text.lstrip(" ") for text in fields] if self.spaced else fields


class FieldReader:
    """Iterates over (number of the first line, fields)."""

    def __init__(
        self, file: str, lines: Iterator[str], dialect: Dialect, *, sampling: bool = False
    ) -> None:
        """With `sampling`, the lines are only the start of a file, and may end inside a row."""
        self._sampling = sampling
        self._quote_ran_out = False
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
        self._file, self._lines, self._dialect = file, lines, dialect
        self._put_back: deque[str] = deque()
        self._read_again = 0
        self._strays: list[int] = []
        self._rowlike: list[int] = []

    def __iter__(self) -> Iterator[GridRow]:
        dialect, number = self._dialect, 1
        while line := self._next_line():
            if not dialect.quote or dialect.quote not in line:
                yield number, dialect.split(line)
                number += 1
            else:
                fields, line_count = self._with_quotes(line, number)
                if self._sampling and self._quote_ran_out and number > _ENOUGH_LINES:
                    return
                yield number, fields
                number += line_count

    @property
    def notes(self) -> list[str]:
        remarks = {
            "kept a stray quote as text": self._strays,
            "read lines that look like rows as one quoted text, as CSV requires,": self._rowlike,
        }
        return [
            f"{remark} in {counted(len(rows), 'row')}, first in row {rows[0]}"
            for remark, rows in remarks.items()
            if rows
        ]

    def _next_line(self) -> str:
        return self._put_back.popleft() if self._put_back else next(self._lines, "")

    def _with_quotes(self, line: str, number: int) -> tuple[list[str] | Unreadable, int]:
        """The fields of the row that starts with `line`, and how many lines it takes."""
        dialect = self._dialect
        if dialect.plain_quotes and len(fields := dialect.split(line)) in dialect.widths:
            return fields, 1
        taken, self._quote_ran_out = [line], False
        parsed = self._parse(self._continued(taken))
        if parsed is not None and self._fits(parsed):
            written = dialect.sound_quotes is None and _shows_a_writer(taken)
            share = 0 if dialect.sound_quotes or written else self._share_of_rows(taken, parsed)
            if share <= 0.5:
                return parsed, len(taken)
            if self._sampling:
                return _TWO_READINGS, len(taken)
            if dialect.sound_quotes is None and not self._strays:
                if share >= _SHARE_OF_SOUND_ROWS:
                    self._require_one_reading(number, len(taken))
                self._rowlike.append(number)
                return parsed, len(taken)
        self._go_back(taken[1:], number)
        escaped = self._parse(iter([line]), escapechar="\\") if '\\"' in line else None
        if escaped is not None and self._fits(escaped):
            return escaped, 1
        fields = [m[1] if (m := _ENCLOSED.fullmatch(f)) else f for f in dialect.split(line)]
        if dialect.separator == "\t" or dialect.widths == {1}:
            sound = self._fits(fields) and not any(
                '"' in fields[column] for column in dialect.landmarks
            )
        else:
            sound = not dialect.widths or self._is_row(fields, parsed)
        if sound:
            self._strays.append(number)
            return fields, 1
        return parsed if parsed is not None and len(taken) == 1 else _STRAY_QUOTE, 1

    def _continued(self, taken: list[str]) -> Iterator[str]:
        yield taken[0]
        size = 0
        while size <= MAX_ROW_CHARACTERS and (line := self._next_line()):
            taken.append(line)
            size += len(line)
            yield line
        self._quote_ran_out = True

    def _parse(self, lines: Iterator[str], escapechar: str | None = None) -> list[str] | None:
        rows = csv.reader(
            map(_hiding_lone_crs, lines),
            delimiter=self._dialect.separator,
            quotechar=self._dialect.quote,
            skipinitialspace=self._dialect.spaced,
            escapechar=escapechar,
            strict=True,
        )
        try:
            return [text.replace(_CR_STAND_IN, "\r") for text in next(rows)]
        except csv.Error:
            return None

    def _go_back(self, lines: list[str], number: int) -> None:
        self._put_back.extendleft(reversed(lines))
        self._read_again += len(lines)
        # One unclosed quote can cost a second reading of the file; one on each line must not.
        if not self._sampling and self._read_again > 2_000_000 + 20 * number:
            raise DataError(
                f"{self._file}, row {number}: too many quotes are never closed. "
                f"{_STRAY_QUOTE.advice}"
            )

    def _fits(self, fields: list[str]) -> bool:
        return not self._dialect.widths or len(fields) in self._dialect.widths

    def _share_of_rows(self, lines: list[str], parsed: list[str]) -> float:
        """How many of the lines that parse as one row could be rows between two stray quotes."""
        if len(lines) == 1 or not self._dialect.widths or self._dialect.widths == {1}:
            return 0
        rows = [self._dialect.split(line) for line in lines if line.strip()]
        return sum(self._is_row(row, parsed) for row in rows) / len(rows) if len(rows) > 1 else 0

    def _require_one_reading(self, number: int, line_count: int) -> None:
        """TSV is as often written without quoting as with it, so neither reading can be assumed."""
        if self._dialect.separator == "\t" or line_count > _MOST_ROWLIKE_LINES:
            raise DataError(
                f"{self._file}, rows {number} to {number + line_count - 1}: these are either one "
                "quoted text or several rows between two stray quotes. Add --set data.quoted=true "
                "for the first, or --set data.quoted=false for the second."
            )

    def _is_row(self, fields: list[str], parsed: list[str] | None) -> bool:
        if not self._fits(fields):
            return False
        alike = [
            # In a sorted file, the row's own class may be one that the sample did not reach.
            (value := fields[column].strip()) in profile.counts
            or (parsed is not None and self._fits(parsed) and value == parsed[column].strip())
            or (not profile.classes and is_number(value))
            for column, profile in self._dialect.landmarks.items()
        ]
        if self._dialect.separator == "\t":  # rare in prose, so the tabs alone are good evidence
            return any(alike) if alike else all(text.strip() for text in fields)
        return bool(alike) and all(alike)


def _shows_a_writer(lines: list[str]) -> bool:
    """Whether a row has doubled quotes, or breaks its text otherwise than it ends itself."""
    ends = {line[len(line.rstrip("\r\n")) :] for line in lines} - {""}
    return len(ends) > 1 or any('""' in line for line in lines)


def _hiding_lone_crs(line: str) -> str:
    """The csv module would end the row at one."""
    return _LONE_CR.sub(lambda run: _CR_STAND_IN * len(run[0]), line) if "\r" in line else line
