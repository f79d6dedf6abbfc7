"""Excel workbooks."""

from collections.abc import Callable, Iterator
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
from reviewflow.corpus.formats.sheet_xml import Place, survey
from reviewflow.corpus.formats.streams import damaged
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import SheetError, Table, listed
from reviewflow.errors import DataError

_UNCALCULATED = SheetError("#UNCALCULATED")


def read_workbook(file: str, stream: IO[bytes], data: DataSettings, part: Part) -> Table:
    uncalculated = survey(file, stream)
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


def _rows(workbook: CalamineWorkbook, name: str, uncalculated: set[Place]) -> Iterator[GridRow]:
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
