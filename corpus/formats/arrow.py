"""Arrow's batches as rows, whatever types their columns have."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from reviewflow.corpus.table import Row, Table, as_text

_UNCONVERTIBLE = (OverflowError, KeyError, ValueError)  # KeyError: an unknown time zone


class BeyondPython(str):
    """The text of a value that Python has no object for, such as a date after the year 9999."""

    scalar: pa.Scalar


def arrow_table(file: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    """Struct fields get dotted names, and extension types such as uuid become text."""
    fields = _flattened(pa.Table.from_batches([], schema)).schema
    # Arrow cannot build these again from Python's objects, as scoring would have it do.
    exotic = {field.name for field in fields if "extension<" in str(field.type)}
    plain = pa.schema((f.name, pa.string() if f.name in exotic else f.type) for f in fields)

    def cells(name: str, column: pa.ChunkedArray) -> list[Any]:
        values = python_values(column)
        return [v if v is None else as_text(v) for v in values] if name in exotic else values

    def rows() -> Iterator[Row]:
        number = 0
        for batch in batches:
            columns = map(cells, plain.names, _flattened(pa.table(batch)).columns)
            for values in zip(*columns, strict=True):
                number += 1
                yield number, dict(zip(plain.names, values, strict=True))

    return Table(file, plain.names, rows(), schema=plain)


def python_values(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    try:
        return column.to_pylist()
    except _UNCONVERTIBLE:
        return [_python_value(scalar) for scalar in column]


def _python_value(scalar: pa.Scalar) -> Any:
    try:
        return scalar.as_py()
    except UnicodeDecodeError:
        return as_text(scalar.as_buffer().to_pybytes())
    except _UNCONVERTIBLE:
        value = BeyondPython(pa.array([scalar]).to_numpy(zero_copy_only=False)[0])
        value.scalar = scalar
        return value


def _flattened(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table
