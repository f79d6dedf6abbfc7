"""Reads a filled-in sheet, or a labelling tool's export of one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.annotations import with_annotations_resolved
from reviewflow.corpus.columns.finder import ColumnFinder
from reviewflow.corpus.columns.label_cells import written_in
from reviewflow.corpus.columns.prodigy import with_prodigy_answers
from reviewflow.corpus.discovery.tables import Tables
from reviewflow.corpus.faults import Faults
from reviewflow.corpus.formats.detect import Wanted
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import Cells, Table, Unreadable, as_text, counted, listed
from reviewflow.corpus.texts import refusal, text_of
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT
from reviewflow.monitoring.labelling.sheets import CORRECTED, DOUBT, SUGGESTED

_NO_TEXT = Unreadable("a label without a text", "Put the text back, or clear the label.")
_OUR_COLUMNS = {names.plain(name) for name in (TEXT, LABEL, SUGGESTED, CORRECTED, DOUBT, "options")}
_OF_THE_TOOL = {
    "id",
    "annotationid",
    "annotator",
    "createdat",
    "updatedat",
    "leadtime",
    "agreement",
}


@dataclass(frozen=True)
class Answer:
    place: str
    text: str
    written: str | list[str]
    """One cell, or the items of a list."""
    audited: bool = False
    """`audit` wrote the row, so the data had its text."""


@dataclass
class Returned:
    answers: list[Answer] = field(default_factory=list)
    blank: int = 0
    notes: list[str] = field(default_factory=list)


def read_returned(paths: Sequence[Path], data: DataSettings, trained: Sequence[str]) -> Returned:
    """`trained` are the model's text columns. Raises DataError for any row that is damaged."""
    returned, tables = Returned(), Tables(paths, Wanted(data, whole_labels=True))
    for table in tables:
        if not table.names:
            raise DataError(f"{table.file} is empty. Save or export it again.")
        if table.sample():
            with_prodigy_answers(with_annotations_resolved(table), data.label_columns)
            returned.answers += _answers(table, data, trained, returned)
    returned.notes += tables.notes
    return returned


def _answers(
    table: Table, data: DataSettings, trained: Sequence[str], returned: Returned
) -> Iterator[Answer]:
    finder, is_ours = ColumnFinder(table), bool(names.called(names.CORRECTIONS, table.names))
    # A sheet has the model's columns already joined.
    joined = is_ours and names.called({TEXT}, table.names)
    has_all = all(names.called({names.plain(name)}, table.names) for name in trained)
    texts = finder.text(data.text or (trained if has_all or (trained[1:] and not joined) else []))
    column, faults = _answer_column(table, finder, data, texts), Faults(table, 0)
    doubts = names.called({DOUBT}, table.names) if is_ours else []
    for number, cells in table.rows:
        written = cells if isinstance(cells, Unreadable) else _written(cells.get(column))
        if isinstance(written, Unreadable):
            if not written.expected:
                raise DataError(refusal(table, number, written))
            faults.add(number, written)
        elif written == "":
            returned.blank += bool(cells)
        elif isinstance(cells, dict):
            place = "{}, row {}".format(*table.place(number))
            audited = any(as_text(cells.get(name)) for name in doubts)
            yield Answer(place, _text(table, number, cells, texts), written, audited)
    table.notes += [
        f"passed over {counted(skip.count, 'row')} ({skip.reason}), first row {skip.row}"
        for skip in faults.skips()
    ]


def _answer_column(table: Table, finder: ColumnFinder, data: DataSettings, texts: list[str]) -> str:
    ours = names.called(names.CORRECTIONS, table.names)
    if data.label_columns:
        found = [finder.named(name) for name in data.label_columns]
    elif table.annotated:
        found = [name for name in table.annotated if name in ours] or list(table.annotated)
    elif (
        ours and table.partly_labelled and not any(as_text(r.get(ours[0])) for r in table.sample())
    ):
        # A flat export: the tool has put its answers under the name of its own question.
        known = _OUR_COLUMNS | _OF_THE_TOOL
        found = [name for name in table.names if names.plain(name) not in known] or ours
    elif not ours and names.called({names.plain(SUGGESTED)}, table.names):
        raise DataError(
            f"{table.file} has lost its column {CORRECTED!r}. Name the column that holds the "
            "right labels with --label."
        )
    else:
        found = ours or finder.label([], texts).names
    if len(found) != 1:
        raise DataError(
            f"{table.file}: the right labels must be in one column. Name it with --label.",
            listed(found),
        )
    return found[0]


def _written(cell: Any) -> str | list[str] | Unreadable:
    written = written_in(cell)
    return written.strip() if isinstance(written, str) else written


def _text(table: Table, number: int, cells: Cells, columns: list[str]) -> str:
    text = text_of(table, number, cells, columns)
    if isinstance(text, Unreadable) or not text.strip():
        raise DataError(refusal(table, number, text if isinstance(text, Unreadable) else _NO_TEXT))
    return text
