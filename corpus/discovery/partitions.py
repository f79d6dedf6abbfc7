"""Hive's partitions: folders such as `label=pos`, which hold a column that their files lack."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from urllib.parse import unquote

from reviewflow.corpus.columns import names
from reviewflow.corpus.formats.streams import File
from reviewflow.corpus.table import Row, Table

_FOLDER = re.compile(r"([^=]+)=([^=]*)")
_NULL = "__HIVE_DEFAULT_PARTITION__"
_BATCH_WORDS = names.METADATA_WORDS | {"batch", "ds", "dt", "hour", "part", "span", "week"}


def with_partitions(table: Table) -> Table:
    """The table, with a column for each such folder directly above its file."""
    folders = takewhile(bool, map(_FOLDER.fullmatch, reversed(table.file.split("/")[:-1])))
    given = {
        unquote(folder[1]): None if folder[2] == _NULL else unquote(folder[2])
        for folder in reversed(list(folders))
        if folder
    }
    table.partitions = list(given)
    values = {name: value for name, value in given.items() if name not in table.names}

    def widened(rows: Iterator[Row]) -> Iterator[Row]:
        for number, cells in rows:
            yield number, cells | values if cells and isinstance(cells, dict) else cells

    if values:
        table.names, table.rows = [*table.names, *values], widened(table.rows)
    if values and table.schema is not None:
        import pyarrow as pa

        table.schema = pa.schema([*table.schema, *((name, pa.string()) for name in values)])
    return table


def is_partitioned_by_content(files: Sequence[File]) -> bool:
    """Whether the top folders divide the rows by a column such as the label, and not by time."""
    folders = [_FOLDER.fullmatch(name) for name in {file.parts[0] for file in files}]
    return bool(folders) and all(
        folder
        and _BATCH_WORDS.isdisjoint(names.words(folder[1]))
        and not re.search(r"\d{4}", folder[2])
        for folder in folders
    )
