"""CSV and TSV: the separator, the use of quotes, and the table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.formats.fields import Dialect, FieldReader
from reviewflow.corpus.formats.formulas import unguarded, was_guarded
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
from reviewflow.corpus.table import SAMPLE_ROWS, Table, Unreadable

SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".psv"})
HEAD_LINES = 300_000
"""At most this many lines are sampled: a row can have a great many."""

_SEPARATORS = "\t,;|"  # a tie goes to the earlier
_ONE_COLUMN = "\udfff"  # no decoder gives it
_EXCEL_HINT = re.compile(r'sep=([^"\r\n])\s*')
_SNIFFED_ROWS = 100


def find_dialect(head: list[str], data: DataSettings, *, declared: bool) -> Dialect | None:
    """How the first lines are divided, or None if they are prose.

    `declared` is whether the file's name says that it is a table.
    """
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    given = data.separator or (hint[1] if hint else None)
    quote = "" if data.quoted is False else '"'
    dialects = [
        _spaced_or_not(head, _single_quoted_or_not(head, Dialect(separator, quote)))
        for separator in given or _SEPARATORS
        if given or any(separator in line for line in head[:SAMPLE_ROWS])
    ]
    if given:
        return dialects[0]
    scored = [(score, d) for d in dialects if (score := _score(head, d, data, declared))]
    best = max(scored, key=lambda pair: pair[0], default=None)
    single = Dialect(_ONE_COLUMN, quote)
    # A lone column name outweighs commas that happen to be regular.
    if best and (best[0][0] or best[0][1] or named_header(_sample(head, single), data) != 0):
        return best[1]
    return single if declared else None


def _first_rows(head: list[str], dialect: Dialect, most: int) -> list[GridRow]:
    return list(islice(FieldReader("", iter(head), dialect, sampling=True), most))


def _sample(head: list[str], dialect: Dialect, most: int = _SNIFFED_ROWS) -> Sample:
    return sample_of(_first_rows(head, dialect, most))


def _single_quoted_or_not(head: list[str], dialect: Dialect) -> Dialect:
    """Single quotes enclose fields if they are around all of the first, or make the rows even."""
    enclosed = re.compile(rf"(?<![^{re.escape(dialect.separator)}])'.*'")
    if not dialect.quote or not any(enclosed.search(line[:2000]) for line in head[:SAMPLE_ROWS]):
        return dialect

    def uneven(way: Dialect) -> int:
        sample = _sample(head, way, SAMPLE_ROWS)
        width = usual_width(sample)
        return sum(len(cells) != width for _, cells in sample)

    single, first = replace(dialect, quote="'"), dialect.split(head[0])
    all_enclosed = len(first) > 1 and all(re.fullmatch("'.*'", text) for text in first)
    return single if all_enclosed or 2 * uneven(single) < uneven(dialect) else dialect


def _spaced_or_not(head: list[str], dialect: Dialect) -> Dialect:
    rows = [row for _, row in _first_rows(head, dialect, _SNIFFED_ROWS) if isinstance(row, list)]
    seconds = [fields[1] for fields in rows if len(fields) > 1 and fields[1]]
    spaced = bool(seconds) and sum(text.startswith(" ") for text in seconds) >= 0.9 * len(seconds)
    # Under a header without them, the spaces are the texts' own, unless they stand before quotes.
    if spaced and not seconds[0].startswith(" "):
        spaced = any(re.match(' +"', text) for text in seconds)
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


def _with_use_of_quotes(head: list[str], dialect: Dialect) -> Dialect:
    """Tells a file from a CSV writer from one whose fields were just joined, quotes and all."""
    kept = removed = needed = 0
    rows = _first_rows(head, dialect, SAMPLE_ROWS)
    for number, fields in rows:
        line = head[number - 1]
        if dialect.quote not in line or isinstance(fields, Unreadable):
            continue
        if fields == dialect.split(line):
            kept += 1
        elif line.count('"') % 2 or '""' in line or len(dialect.split(line)) not in dialect.widths:
            needed += 1
        else:
            removed += 1
    tabs = dialect.separator == "\t"
    joined = kept > 0 and (tabs or kept >= needed)
    written = needed > 0 or 2 * removed > len(rows)
    return replace(
        dialect,
        sound_quotes=not joined if joined or written else None,
        plain_quotes=tabs and not needed and kept >= max(removed, 1),
    )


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
        dialect = _with_use_of_quotes(head, dialect)
    else:
        dialect = replace(dialect, sound_quotes=True)
    reader = FieldReader(file, lines, dialect)

    def as_written(fields: Sequence[str]) -> list[str]:
        return [unguarded(text, dialect.separator) for text in fields]

    if ours := was_guarded(header.names):
        header = replace(header, cells=as_written(header.cells), names=as_written(header.names))

    def rows() -> Iterator[GridRow]:
        for number, fields in reader:
            yield number, as_written(fields) if ours and isinstance(fields, list) else fields
        table.notes += reader.notes

    table = grid_table(file, rows(), data, header)
    return table
