"""Excel workbooks."""

import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from reviewflow.corpus.columns.finder import ColumnFinder
from reviewflow.corpus.formats.grid import GridRow, grid_table
from reviewflow.corpus.formats.parts import Part, choose_part
from reviewflow.corpus.formats.streams import damaged
from reviewflow.corpus.limits import MAX_SHEET_CELLS
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import SheetError, Table, listed
from reviewflow.errors import DataError

_ADDRESS = rb"""\sr=["']([A-Za-z]{1,3})(\d{1,10})["']"""
_ATTRIBUTES = rb"""(?:\s+[\w:]+="[^"<>]*")*+\s*"""
_FILLED_CELL = re.compile(_ADDRESS + rb"(?!" + _ATTRIBUTES + rb"(?:/>|>\s*</))")
_UNCALCULATED_CELL = re.compile(_ADDRESS + _ATTRIBUTES + rb"><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>")
_UNCALCULATED = SheetError("#UNCALCULATED")

_Place = tuple[int, int]
"""A row and a column, from 1."""


def read_workbook(file: str, stream: IO[bytes], data: DataSettings, part: Part) -> Table:
    uncalculated = _survey(file, stream)
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)

        def open_sheet(name: str) -> Table:
            return grid_table(file, _rows(workbook, name, uncalculated), data)

        if data.sheet:
            return open_sheet(_named(file, workbook, data.sheet))
        notes: list[str] = []
        table = open_sheet(_only_sheet(file, workbook, open_sheet, data, part, notes))
        table.notes += notes
        return table
    except CalamineError as error:
        raise damaged(file, error) from None


def _survey(file: str, stream: IO[bytes]) -> set[_Place]:
    """Where formulas lack a saved value, which calamine gives as empty.

    Raises DataError for a far-off cell: calamine would allocate the sheet's whole rectangle.
    """
    archive, uncalculated = zipfile.ZipFile(stream), set[_Place]()
    for name in archive.namelist():
        rows = columns = 0
        with archive.open(name) as member:
            for xml in _whole_cells(member):
                if addresses := _FILLED_CELL.findall(xml):
                    letters, numbers = map(set, zip(*addresses, strict=True))
                    columns = max(columns, *map(_column_number, letters))
                    rows = max(rows, *map(int, numbers))
                if b"<f>" in xml:
                    found = _UNCALCULATED_CELL.findall(xml)
                    uncalculated |= {(int(row), _column_number(column)) for column, row in found}
        if rows * columns > MAX_SHEET_CELLS:
            raise DataError(
                f"{file} has a sheet of {rows:,} rows by {columns:,} columns, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save as CSV."
            )
    return uncalculated


def _whole_cells(member: IO[bytes]) -> Iterator[bytes]:
    """The XML in blocks that end between rows, unless a row is very long."""
    rest = b""
    for block in iter(partial(member.read, 1 << 20), b""):
        xml = rest + block
        cut = xml.rfind(b"row>", len(rest))
        yield xml[:cut] if cut >= 0 else xml
        rest = xml[cut:] if cut >= 0 else xml[-20:]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**power for power, letter in enumerate(reversed(letters)))


def _named(file: str, workbook: CalamineWorkbook, wanted: str) -> str:
    for name in workbook.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise DataError(
        f"{file} has no sheet {wanted!r}. Set data.sheet to one of {listed(workbook.sheet_names)}."
    )


def _only_sheet(
    file: str,
    workbook: CalamineWorkbook,
    open_sheet: Callable[[str], Table],
    data: DataSettings,
    part: Part,
    notes: list[str],
) -> str:
    sheets = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    chosen = choose_part(sheets, part, notes) or sheets
    if len(chosen) > 1:
        merits = {name: _merit(open_sheet, name, data) for name in chosen}
        chosen = [name for name in chosen if merits[name] == max(merits.values())]
        notes.append(f"read the sheet {listed(chosen)} only; data.sheet chooses another")
    if len(chosen) != 1:
        raise DataError(
            f"{file}: cannot tell which sheet to read. Add --set data.sheet=NAME with one of "
            f"{listed(chosen or workbook.sheet_names)}."
        )
    return chosen[0]


def _merit(open_sheet: Callable[[str], Table], sheet: str, data: DataSettings) -> int:
    """One point each for rows, a text column and a label column."""
    merit = 0
    try:
        table = open_sheet(sheet)
        if table.sample():
            merit += 1
            finder = ColumnFinder(table)
            texts = finder.text(data.text)
            merit += 1
            finder.label(data.label_columns, texts)
            merit += 1
    except DataError:
        pass  # the sheet that is chosen reports its own faults
    return merit


def _rows(workbook: CalamineWorkbook, name: str, uncalculated: set[_Place]) -> Iterator[GridRow]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return
    first_column = sheet.start[1] + 1
    for number, row in enumerate(sheet.iter_rows(empty_as_none=True, preserve_errors=True), 1):
        cells = [_value(cell) for cell in row]
        if uncalculated:
            cells = [
                _UNCALCULATED if cell is None and (number, column) in uncalculated else cell
                for column, cell in enumerate(cells, first_column)
            ]
        yield number, cells


def _value(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e15:  # a sheet stores 1 as 1.0
        return int(cell)
    return SheetError(cell.value) if type(cell) is CellError else cell
