"""What must be known of a workbook's XML before calamine reads it."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO

from reviewflow.corpus.limits import MAX_SHEET_CELLS
from reviewflow.errors import DataError

_ADDRESS = rb"""\sr=["']([A-Za-z]{1,3})(\d{1,10})["']"""
_ATTRIBUTES = rb"""(?:\s+[\w:]+="[^"<>]*")*+\s*"""
_FILLED_CELL = re.compile(_ADDRESS + rb"(?!" + _ATTRIBUTES + rb"(?:/>|>\s*</))")
_UNCALCULATED_CELL = re.compile(_ADDRESS + _ATTRIBUTES + rb"><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>")

Place = tuple[int, int]
"""A row and a column, from 1."""


def survey(file: str, stream: IO[bytes]) -> set[Place]:
    """Where formulas lack a saved value, which calamine gives as empty.

    Raises DataError for a far-off cell: calamine would allocate the sheet's whole rectangle.
    """
    archive, uncalculated = zipfile.ZipFile(stream), set[Place]()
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
