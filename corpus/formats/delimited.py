"""CSV and TSV: the separator, the use of quotes, and the table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.formats.fields import Dialect, FieldReader
from reviewflow.corpus.formats.grid import (
    GridRow,
    Sample,
    find_header,
    grid_table,
    named_header,
    profiles_of,
    sample_of,
    usual_width,
)
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import SAMPLE_ROWS, Table

SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".psv"})
HEAD_LINES = 300_000
"""At most this many lines are sampled: a row can have a great many."""

_SEPARATORS = "\t,;|"  # a tie goes to the earlier
_ONE_COLUMN = "\x1f"
_EXCEL_HINT = re.compile(r'sep=([^"\r\n])\s*')
_SNIFFED_ROWS = 100


def find_dialect(head: list[str], data: DataSettings, *, declared: bool) -> Dialect | None:
    """How the first lines are divided, or None if they are prose.

    `declared` is whether the file's name says that it is a table.
    """
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    given = data.separator or (hint[1] if hint else None)
    dialects = [
        _spaced_or_not(head, Dialect(separator, quoted=data.quoted is not False))
        for separator in given or _SEPARATORS
        if given or any(separator in line for line in head[:SAMPLE_ROWS])
    ]
    if given:
        return dialects[0]
    scored = [(score, d) for d in dialects if (score := _score(head, d, data, declared))]
    best = max(scored, key=lambda pair: pair[0], default=None)
    single = Dialect(_ONE_COLUMN, quoted=data.quoted is not False)
    # A lone column name outweighs commas that happen to be regular.
    if best and (best[0][0] or best[0][1] or named_header(_sample(head, single), data) != 0):
        return best[1]
    return single if declared else None


def _first_rows(head: list[str], dialect: Dialect, most: int) -> list[GridRow]:
    return list(islice(FieldReader("", iter(head), dialect, sampling=True), most))


def _sample(head: list[str], dialect: Dialect, most: int = _SNIFFED_ROWS) -> Sample:
    return sample_of(_first_rows(head, dialect, most))


def _spaced_or_not(head: list[str], dialect: Dialect) -> Dialect:
    rows = [row for _, row in _first_rows(head, dialect, _SNIFFED_ROWS) if isinstance(row, list)]
    seconds = [fields[1] for fields in rows if len(fields) > 1 and fields[1]]
    spaced = bool(seconds) and sum(text.startswith(" ") for text in seconds) >= 0.9 * len(seconds)
    return replace(dialect, spaced=spaced and dialect.separator != " ")


def _score(
    head: list[str], dialect: Dialect, data: DataSettings, declared: bool
) -> tuple[bool, bool, float] | None:
    """(has a header, has a column of numbers or classes, share of even rows), if it can be."""
    sample = _sample(head, dialect)
    index = named_header(sample, data)
    named = index is not None and len(sample[index][1]) > 1
    width = len(sample[index][1]) if named and index is not None else usual_width(sample)
    if width < 2:
        return None
    even = sum(len(cells) == width for _, cells in sample) / len(sample)
    marked = even >= 0.5 and bool(_landmarks(sample[1:] or sample, width))
    tabs = dialect.separator == "\t"
    if named:
        plausible = declared or index == 0 or even >= 0.5
    elif declared:
        plausible = marked or (even >= 0.5 and not dialect.spaced)
    else:
        plausible = len(sample) > 1 and even >= 0.8 and (tabs or (marked and not dialect.spaced))
    return (named, marked, even) if plausible else None


def _landmarks(sample: Sample, width: int) -> dict[int, Profile]:
    return {
        column: profile
        for column, profile in enumerate(profiles_of(sample, min(width, 1000)))
        if profile.mostly_filled and (profile.numbers or profile.classes)
    }


def _has_plain_quotes(head: list[str], dialect: Dialect) -> bool:
    """Whether the file was written by joining fields with tabs, which leaves quotes as they are."""
    if dialect.separator != "\t":
        return False
    kept = removed = 0
    for number, fields in _first_rows(head, dialect, SAMPLE_ROWS):
        line = head[number - 1]
        if '"' not in line:
            continue
        if fields == dialect.split(line):
            kept += 1
        elif line.count('"') % 2 or '""' in line or len(dialect.split(line)) not in dialect.widths:
            return False
        else:
            removed += 1
    return kept >= max(removed, 1)


def read_delimited(
    file: str, head: list[str], lines: Iterator[str], dialect: Dialect, data: DataSettings
) -> Table:
    if head and _EXCEL_HINT.fullmatch(head[0]):
        next(lines)
        head, lines = ["\n", *head[1:]], chain(["\n"], lines)
    sample = _sample(head, dialect, SAMPLE_ROWS)
    header = find_header(file, sample, data)
    # A row that a stray quote cut up must not vouch for itself.
    below = [row for row in sample if row[0] > header.row and '"' not in [c[:1] for c in row[1]]]
    landmarks = _landmarks(below, usual_width(below)) if len(header.names) > 1 else {}
    dialect = replace(
        dialect,
        widths=header.widths,
        landmarks={c: p for c, p in landmarks.items() if c < min(header.widths) and not p.prose},
    )
    if data.quoted is None:
        dialect = replace(dialect, plain_quotes=_has_plain_quotes(head, dialect))
    reader = FieldReader(file, lines, dialect)

    def rows() -> Iterator[GridRow]:
        yield from reader
        table.notes += reader.notes

    table = grid_table(file, rows(), data, header)
    return table
