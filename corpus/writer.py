"""Tables written to the user's file: whole or not at all, and with text that stays text."""

import codecs
import csv
import gzip
import json
import math
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from reviewflow.atomic import drafting
from reviewflow.corpus.formats.arrow import python_values
from reviewflow.corpus.formats.formulas import guarded
from reviewflow.corpus.table import as_text
from reviewflow.corpus.texts import mended
from reviewflow.errors import InputError

Write = Callable[[pa.RecordBatch], None]

_WORKBOOK_OPTIONS = {"constant_memory": True, "use_zip64": True}
_DATE_STYLES = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


@contextmanager
def table_writer(path: Path) -> Iterator[Write]:
    """A function that appends batches to `path`, which appears only if the block succeeds.

    The format is that of the suffix. Raises InputError for an unknown one or a failed write.
    """
    suffix, zipped = require_known_format(path)
    target = path.resolve()

    def write(batch: pa.RecordBatch) -> None:
        with _explaining_failures(path):
            append(batch)

    with ExitStack() as cleanup, ExitStack() as files:
        with _explaining_failures(path):
            draft = cleanup.enter_context(drafting(target))
            stream: Any = files.enter_context(draft.open("wb"))
            if zipped:
                stream = files.enter_context(gzip.GzipFile(target.name, "wb", fileobj=stream))
            append = files.enter_context(_FORMATS[suffix](stream))
        yield write
        with _explaining_failures(path):
            files.close()
            if target.exists():
                draft.chmod(target.stat().st_mode)
            cleanup.close()


def require_known_format(path: Path) -> tuple[str, bool]:
    """The suffix that names it, and whether the file is gzipped."""
    zipped = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if zipped else path).suffix.lower()
    if suffix not in _FORMATS or (zipped and suffix in (".parquet", ".xlsx")):
        raise InputError(
            f"Cannot tell what to write from the name {path}. End it in {', '.join(_FORMATS)}."
        )
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    return suffix, zipped


@contextmanager
def _explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    return zip(*(python_values(column) for column in batch.columns), strict=True)


def _text(cell: Any) -> str:
    return mended(as_text(cell))


@contextmanager
def _delimited(stream: IO[bytes], separator: str) -> Iterator[Write]:
    """Without a byte-order mark Excel garbles all but ASCII, so a file with any other gets one."""
    folder = Path(getattr(stream, "fileobj", stream).name).parent
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=folder) as body:
        writer = csv.writer(body, delimiter=separator)
        started, only_ascii = False, True

        def write(batch: pa.RecordBatch) -> None:
            nonlocal started, only_ascii
            for row in [*([] if started else [batch.schema.names]), *_rows(batch)]:
                cells = [guarded(_text(cell), separator) for cell in row]
                only_ascii = only_ascii and all(map(str.isascii, cells))
                writer.writerow(cells)
            started = True

        yield write
        body.seek(0)
        stream.write(b"" if only_ascii else codecs.BOM_UTF8)
        stream.writelines(iter(partial(body.buffer.read, 1 << 20), b""))


def _finite(cell: Any) -> Any:
    """With None for NaN and infinity, which neither JSON nor a sheet has."""
    if isinstance(cell, list | tuple):
        return [_finite(item) for item in cell]
    if isinstance(cell, dict):
        return {key: _finite(item) for key, item in cell.items()}
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


@contextmanager
def _json(stream: IO[bytes], *, as_array: bool) -> Iterator[Write]:
    before = b"[\n" if as_array else b""

    def write(batch: pa.RecordBatch) -> None:
        nonlocal before
        for row in _rows(batch):
            record = dict(zip(batch.schema.names, map(_finite, row), strict=True))
            line = json.dumps(record, ensure_ascii=False, default=_text)
            # Some readers end a line at these.
            line = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)
            stream.write(before + line.encode() + (b"" if as_array else b"\n"))
            before = b",\n" if as_array else b""

    yield write
    if as_array:
        stream.write(b"\n]\n" if before == b",\n" else b"[]\n")


@contextmanager
def _parquet(stream: IO[bytes]) -> Iterator[Write]:
    with ExitStack() as stack:
        writer = None

        def write(batch: pa.RecordBatch) -> None:
            nonlocal writer
            writer = writer or stack.enter_context(pq.ParquetWriter(stream, batch.schema))
            writer.write_batch(batch)

        yield write
        if writer is None:
            pq.write_table(pa.table({}), stream)


@contextmanager
def _workbook(stream: IO[bytes]) -> Iterator[Write]:
    import xlsxwriter

    with (
        tempfile.TemporaryDirectory(prefix=".", dir=Path(stream.name).parent) as scratch,
        xlsxwriter.Workbook(stream, {"tmpdir": scratch, **_WORKBOOK_OPTIONS}) as workbook,
    ):
        sheet = workbook.add_worksheet()
        styles = {kind: workbook.add_format({"num_format": f}) for kind, f in _DATE_STYLES.items()}
        written = 0

        def write(batch: pa.RecordBatch) -> None:
            nonlocal written
            for column, field in enumerate([] if written else batch.schema):
                if pa.types.is_temporal(field.type):
                    sheet.set_column(column, column, 19)  # a date that doesn't fit shows as ####
            for row in [*([] if written else [batch.schema.names]), *_rows(batch)]:
                for column, cell in enumerate(row):
                    _write_cell(sheet, written, column, _finite(cell), styles)
                written += 1

        yield write


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> None:
    text = _text(cell)
    if row >= _SHEET_ROWS or column >= _SHEET_COLUMNS or len(text) > _CELL_CHARACTERS:
        raise InputError(
            f"Row {row + 1:,} does not fit a sheet, which holds {_SHEET_ROWS:,} rows and "
            f"{_CELL_CHARACTERS:,} characters in a cell. Write .csv, .jsonl or .parquet instead."
        )
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int | float) and abs(cell) < 1e15:  # a sheet keeps 15 digits
        sheet.write_number(row, column, cell)
    elif kind := _date_kind(cell):
        sheet.write_datetime(row, column, cell, styles[kind])
    elif text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, "<", "r", text[2:])  # else it is pasted in as XML
    elif text:
        sheet.write_string(row, column, text)


def _date_kind(cell: Any) -> type | None:
    """None also for what a sheet's dates cannot hold: a time zone, or a day before 1901."""
    if getattr(cell, "tzinfo", None) or (isinstance(cell, date) and cell.year <= 1900):
        return None
    return next((kind for kind in _DATE_STYLES if isinstance(cell, kind)), None)


_FORMATS: dict[str, Callable[[IO[bytes]], AbstractContextManager[Write]]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".jsonl": partial(_json, as_array=False),
    ".ndjson": partial(_json, as_array=False),
    ".json": partial(_json, as_array=True),
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
