"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reviewflow.corpus.columns.finder import ColumnFinder
from reviewflow.corpus.formats.grid import GridRow, grid_table
from reviewflow.corpus.formats.parts import Part, choose_part
from reviewflow.corpus.formats.streams import damaged
from reviewflow.corpus.limits import MAX_SHEET_CELLS
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import Table, listed
from reviewflow.errors import DataError

_CELL_ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]{1,3})(\d{1,10})["']""")


def read_workbook(file: str, stream: IO[bytes], data: DataSettings, part: Part) -> Table:
    _require_compact_sheets(file, stream)
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        if data.sheet:
            return _sheet_table(file, workbook, _named(file, workbook, data.sheet), data)
        return _only_table(file, workbook, data, part)
    except CalamineError as error:
        raise damaged(file, error) from None


def _require_compact_sheets(file: str, stream: IO[bytes]) -> None:
    """Calamine allocates a sheet's whole rectangle, so one far-off cell could fill the memory."""
    archive = zipfile.ZipFile(stream)
    for name in archive.namelist():
        rows = columns = 0
        with archive.open(name) as member:
            tail = b""
            for block in iter(partial(member.read, 1 << 20), b""):
                if addresses := _CELL_ADDRESS.findall(tail + block):
                    letters, numbers = map(set, zip(*addresses, strict=True))
                    columns = max(columns, *map(_column_number, letters))
                    rows = max(rows, *map(int, numbers))
                tail = block[-20:]
        if rows * columns > MAX_SHEET_CELLS:
            raise DataError(
                f"{file} has a sheet of {rows:,} rows by {columns:,} columns, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**power for power, letter in enumerate(reversed(letters)))


def _named(file: str, workbook: CalamineWorkbook, wanted: str) -> str:
    for name in workbook.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise DataError(
        f"{file} has no sheet {wanted!r}. Set data.sheet to one of {listed(workbook.sheet_names)}."
    )


def _only_table(file: str, workbook: CalamineWorkbook, data: DataSettings, part: Part) -> Table:
    notes: list[str] = []
    sheets = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    chosen = choose_part(sheets, part, notes) or sheets
    if len(chosen) > 1:
        merits = {name: _merit(file, workbook, name, data) for name in chosen}
        chosen = [name for name in chosen if merits[name] == max(merits.values())]
        notes.append(f"read the sheet {listed(chosen)} only; data.sheet chooses another")
    if len(chosen) != 1:
        raise DataError(
            f"{file}: cannot tell which sheet to read. Add --set data.sheet=NAME with one of "
            f"{listed(chosen or workbook.sheet_names)}."
        )
    table = _sheet_table(file, workbook, chosen[0], data)
    table.notes += notes
    return table


def _merit(file: str, workbook: CalamineWorkbook, sheet: str, data: DataSettings) -> int:
    """One point each for rows, a text column and a label column."""
    merit = 0
    try:
        table = _sheet_table(file, workbook, sheet, data)
        if table.sample():
            merit += 1
            finder = ColumnFinder(table)
            texts = finder.text(data.text)
            merit += 1
            finder.label(data.label, texts)
            merit += 1
    except DataError:
        pass  # the sheet that is chosen reports its own faults
    return merit


def _sheet_table(file: str, workbook: CalamineWorkbook, name: str, data: DataSettings) -> Table:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)

    def rows() -> Iterator[GridRow]:
        if sheet.start is not None:
            for number, cells in enumerate(sheet.iter_rows(empty_as_none=True), 1):
                yield number, [_whole(cell) for cell in cells]

    return grid_table(file, rows(), data)


def _whole(cell: Any) -> Any:
    """A sheet stores 1 as 1.0."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e15 else cell
