"""Tells a file's format from its content and name, and opens it as a table.

Readers with heavy libraries are imported when needed: a run with nothing to do comes here too.
"""

import re
import zipfile
from dataclasses import dataclass
from typing import IO

from reviewflow.corpus.formats import delimited, json_rows, tfrecord
from reviewflow.corpus.formats.decoding import lines_of, open_text
from reviewflow.corpus.formats.keras_npz import is_npz, read_npz
from reviewflow.corpus.formats.lines import (
    find_line_parser,
    read_labelled_lines,
    read_plain_lines,
    require_spaced_marks,
)
from reviewflow.corpus.formats.parts import Part
from reviewflow.corpus.formats.streams import (
    File,
    damaged,
    first_bytes,
    unpacked,
)
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import SAMPLE_ROWS, Table, peek
from reviewflow.errors import DataError
from reviewflow.tfrecord import starts_a_record

_BINARY_SUFFIXES = {".parquet", ".xlsx", ".xlsm", ".npz", ".tfrecord", ".tfrecords", ".zip"}
TABLE_SUFFIXES = frozenset(
    {*_BINARY_SUFFIXES, *delimited.SUFFIXES, *json_rows.SUFFIXES, ".xls", ".ods", ".tar", ".tgz"}
)
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as plain .xlsx or CSV",
    rb"(?s)PK\x03\x04.{26}mimetype": "an OpenDocument file. Save it as .xlsx or CSV",
    rb"%PDF-": "a PDF. Export the table as CSV",
    rb"SQLite format 3": "an SQLite database. Export the table as CSV",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "packed with zstd, 7-Zip or RAR. Unpack it first",
    rb"\x1f\x8b\x08": "compressed twice. Unpack it first",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image. Give a file of texts",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Save the data as Parquet or CSV",
    rb"ARROW1|\xff{4}": "an Arrow file. Save it as Parquet",
    rb"(?i)\s*(<!doctype html|<html|<\?xml)": "a web page or XML. Give the raw data file",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
}


@dataclass(frozen=True)
class Wanted:
    """What is wanted of the files."""

    data: DataSettings
    labelled: bool = True
    part: Part = "train"
    whole_labels: bool = False
    """The kind of label is given, so punctuation inside one is part of its name."""


def open_table(file: File, stream: IO[bytes], wanted: Wanted) -> Table:
    """The table in `stream`, which holds the unpacked bytes of `file`."""
    head = first_bytes(stream)
    if re.match(rb"PAR1\x15", head):
        from reviewflow.corpus.formats.parquet import read_parquet

        return read_parquet(file.name, stream)
    if starts_a_record(head):
        return tfrecord.read_tfrecord(file.name, stream)
    for magic, what in _UNSUPPORTED.items():
        if re.match(magic, head):
            raise DataError(f"{file.name} is {what}.")
    if head.startswith(b"PK\x03\x04"):
        from reviewflow.corpus.formats.workbook import read_workbook

        reader = read_npz if is_npz(zipfile.ZipFile(stream)) else read_workbook
        return reader(file.name, stream, wanted.data, wanted.part)
    if file.suffix in _BINARY_SUFFIXES and head:
        raise damaged(file.name, f"it does not start as a {file.suffix} file does")
    notes: list[str] = []
    table = _text_table(file, open_text(stream, wanted.data.encoding, notes), wanted)
    table.notes += notes
    return table


def is_zipped_table(archive: zipfile.ZipFile) -> bool:
    """Whether a zip file is one table, rather than an archive of files."""
    return is_npz(archive) or bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def _text_table(file: File, text: IO[str], wanted: Wanted) -> Table:
    start = text.tell()
    opening = text.read(1000)
    text.seek(start)
    if file.suffix in json_rows.SUFFIXES or json_rows.START.match(opening):
        return json_rows.read_json(file, text, wanted.data, wanted.part)
    head, lines = peek(lines_of(text, file.name), delimited.HEAD_LINES)
    data = wanted.data
    declared = file.suffix in delimited.SUFFIXES
    parse = None if data.separator else find_line_parser(head[:SAMPLE_ROWS], declared=declared)
    if parse:
        require_spaced_marks(file.name, head[:SAMPLE_ROWS], whole_labels=wanted.whole_labels)
        return read_labelled_lines(file.name, lines, parse)
    if dialect := delimited.find_dialect(head, data, declared=declared):
        return delimited.read_delimited(file.name, head, lines, dialect, data)
    return read_plain_lines(file.name, lines)


def first_lines(file: File) -> list[str] | None:
    """None for a binary format."""
    with unpacked(file) as stream:
        head = first_bytes(stream)
        if starts_a_record(head) or head.startswith((b"PAR1\x15", b"PK\x03\x04")):
            return None
        return peek(lines_of(open_text(stream, None, []), file.name))[0]


def prose_lines(file: File) -> int | None:
    """How many of a file's first lines hold text, or None if it is a table of any format."""
    if file.suffix in TABLE_SUFFIXES or (lines := first_lines(file)) is None:
        return None
    is_table = (
        json_rows.START.match("".join(lines[:5]))
        or find_line_parser(lines, declared=False)
        or delimited.find_dialect(lines, DataSettings(), declared=False)
    )
    return None if is_table else sum(bool(line.strip()) for line in lines)
