"""Every row of a file with its text, for scoring. No row is skipped."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa

from reviewflow.corpus.columns.finder import ColumnFinder
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.discovery.tables import Tables
from reviewflow.corpus.formats.arrow import BeyondPython
from reviewflow.corpus.formats.detect import Wanted
from reviewflow.corpus.limits import MAX_COLUMNS
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import Cells, Table, Unreadable, as_text
from reviewflow.corpus.texts import (
    UNDECODABLE,
    TextRow,
    batched,
    is_unicode,
    mended,
    refusal,
    text_of,
)
from reviewflow.errors import DataError
from reviewflow.workspace import StrPath

_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({date}): pa.date32(),
    frozenset({datetime}): pa.timestamp("us"),
    frozenset({date, datetime}): pa.timestamp("us"),  # a sheet gives midnight as a date
    frozenset({time}): pa.time64("us"),
    frozenset({list[str]}): pa.list_(pa.string()),
}


def read_for_scoring(
    source: StrPath,
    data: DataSettings,
    downloads: Path | None = None,
    on_count: Callable[[int], None] = lambda rows: None,
) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
    """Batches of (the source's own columns, their texts), in order and all with one schema.

    A first pass finds every column, and raises DataError for a bad row before any is scored.
    `on_count` is then told how many rows there are.
    """
    paths = resolve_sources([source], downloads)
    if not all(path.is_file() or path.is_dir() for path in paths):
        raise DataError(f"{source} is a pipe, and the rows are read twice. Save it to a file.")
    tables = Tables(paths, Wanted(data, labelled=False, part="test"))
    schema, count = _survey(str(source), tables, data)
    on_count(count)
    for rows in batched(row for table in tables for row in _rows(table, data)):
        texts, _, cells = zip(*rows, strict=True)
        yield _batch(cells, schema), pa.array(texts, pa.string())


def _rows(table: Table, data: DataSettings) -> Iterator[TextRow]:
    columns = ColumnFinder(table).text(data.text) if table.sample() else []
    for number, cells in table.rows:
        if isinstance(cells, Unreadable):
            raise DataError(refusal(table, number, cells))
        if isinstance(text := text_of(table, number, cells, columns), Unreadable):
            raise DataError(refusal(table, number, text))
        yield TextRow(text, "", cells)


def _survey(source: str, tables: Tables, data: DataSettings) -> tuple[pa.Schema, int]:
    count = 0
    kinds: dict[str, set[type]] = {}
    declared = []
    for table in tables:
        declared.append(table.schema)
        for _, _, cells in _rows(table, data):
            count += 1
            for name, cell in cells.items():
                kinds.setdefault(name, set()).add(_kind(cell))
            if len(kinds) > MAX_COLUMNS:
                raise DataError(
                    f"{source} has more than the limit of {MAX_COLUMNS:,} columns. Remove some."
                )
    if not kinds:
        raise DataError(f"{source} has no rows: it is empty, or only a header. Export it again.")
    if all(schema is not None and schema == declared[0] for schema in declared):
        return declared[0], count
    if not all(map(is_unicode, kinds)):
        raise DataError(f"{source}, header: {UNDECODABLE.reason}. {UNDECODABLE.advice}")
    fields = []
    for name, found in kinds.items():
        found -= {type(None)}
        if _Long in found and found <= {int, _Long}:
            found = {int}
        fields.append((name, _TYPES.get(frozenset(found), pa.string())))
    return pa.schema(fields), count


class _Long:
    """Marks an integer that an int64 holds and a float64 would round, such as a tweet's id."""


def _kind(cell: Any) -> type:
    if type(cell) is int and abs(cell) > 2**53:
        return _Long if abs(cell) < 2**63 else str
    if type(cell) is list and all(type(item) is str and is_unicode(item) for item in cell):
        return list[str]
    return type(cell)


def _batch(rows: Sequence[Cells], schema: pa.Schema) -> pa.RecordBatch:
    fields = zip(schema.names, schema.types, strict=True)
    columns = [[_typed(row.get(name), wanted) for row in rows] for name, wanted in fields]
    return pa.record_batch(list(map(pa.array, columns, schema.types)), schema=schema)


def _typed(cell: Any, wanted: pa.DataType) -> Any:
    if type(cell) is BeyondPython and cell.scalar.type == wanted:
        return cell.scalar
    if cell is not None and pa.types.is_string(wanted):
        return mended(as_text(cell))
    if type(cell) is date and pa.types.is_timestamp(wanted):
        return datetime.combine(cell, time())
    return cell
