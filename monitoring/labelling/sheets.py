"""Rows for people to label, and the file that takes them there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from reviewflow.corpus.table import as_text
from reviewflow.corpus.writer import require_known_format, table_writer
from reviewflow.errors import InputError
from reviewflow.features import LABEL, TEXT, LabelKind
from reviewflow.notebook import Shown
from reviewflow.tasks.tags import USUAL_SEPARATORS, tags_of

SUGGESTED, CORRECTED, DOUBT = "suggested_label", "corrected_label", "doubt"
# A blank cell means "not looked at", so having no tag needs a spelling.
NO_TAGS = "[]"
_ROWS_AT_ONCE = 4_096


class SheetRow(BaseModel):
    text: str
    label: str | None
    """The present one. Tags are joined as `reviewflow.tasks.tags` has it."""
    suggested_label: str
    doubt: float
    """From 0 to 1: the chance that the label is wrong or, without one, how close the call is."""


class Sheet(Shown, BaseModel):
    output: Path | None = None
    rows: int
    kind: LabelKind
    classes: list[str]
    notes: list[str]
    items: list[SheetRow]
    """The most urgent first."""


def tag_separators(tags: Sequence[str]) -> list[str]:
    """The marks that may stand between tags in a cell: those that no tag holds."""
    return [mark for mark in USUAL_SEPARATORS if not any(mark in tag for tag in tags)]


def require_output(output: Path | None, *, label_studio: bool) -> None:
    """So that a bad name is refused before the work."""
    if label_studio and not (output and output.suffix.lower() == ".json"):
        raise InputError("Tasks for Label Studio need an --output that ends in .json.")
    if output:
        require_known_format(output)


def write_sheet(sheet: Sheet, output: Path, *, label_studio: bool = False) -> None:
    separators = tag_separators(sheet.classes)

    def cell(label: str | None) -> str:
        if label is None or sheet.kind != "multiple":
            return label or ""
        tags = tags_of(label)
        return separators[0].join(tags) if separators and tags else as_text(tags)

    def cells(row: SheetRow) -> dict[str, Any]:
        labels = {LABEL: cell(row.label), SUGGESTED: cell(row.suggested_label), CORRECTED: ""}
        return {TEXT: row.text, **labels} | ({} if row.label is None else {DOUBT: row.doubt})

    def task(row: SheetRow) -> dict[str, Any]:
        choices = {"choices": tags_of(row.suggested_label)}
        answer = {"from_name": CORRECTED, "to_name": TEXT, "type": "choices", "value": choices}
        result = [answer] if row.suggested_label else []
        return {
            "data": cells(row) | {"options": [{"value": name} for name in sheet.classes]},
            "predictions": [{"model_version": "reviewflow", "result": result}],
        }

    with table_writer(output) as write:
        if not sheet.items:
            none = pa.array([], pa.string())
            write(pa.record_batch(dict.fromkeys((TEXT, LABEL, SUGGESTED, CORRECTED), none)))
        for start in range(0, len(sheet.items), _ROWS_AT_ONCE):
            rows = sheet.items[start : start + _ROWS_AT_ONCE]
            write(pa.RecordBatch.from_pylist([*map(task if label_studio else cells, rows)]))
