"""What `audit` and `suggest` share."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewflow.cli.output import say, show, show_json, show_table
from reviewflow.errors import SettingsError

if TYPE_CHECKING:
    from reviewflow.corpus.settings import DataSettings
    from reviewflow.monitoring.labelling.sheets import Sheet

Output = Annotated[
    Path | None,
    typer.Option(
        "--output", metavar="FILE", help="The sheet to write: .csv, .xlsx, .json and more."
    ),
]
LabelStudio = Annotated[
    bool, typer.Option("--label-studio", help="Write the .json as tasks for Label Studio.")
]
_SHOWN_ROWS, _SHOWN_CHARACTERS = 10, 70


def excerpt(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[: _SHOWN_CHARACTERS - 3]}..."


def show_sheet(sheet: "Sheet", as_json: bool) -> None:
    from reviewflow.corpus.table import counted
    from reviewflow.tasks.tags import shown

    if as_json:
        show_json(sheet.model_dump(mode="json", exclude={"items"} if sheet.output else None))
        return
    for note in sheet.notes:
        say(note)
    if first := sheet.items[:_SHOWN_ROWS]:
        columns = {
            "doubt": [f"{row.doubt:.0%}" for row in first if row.label is not None],
            "label": [shown(row.label) for row in first if row.label is not None],
            "suggested": [shown(row.suggested_label) for row in first],
            "text": [excerpt(row.text) for row in first],
        }
        columns = {name: cells for name, cells in columns.items() if cells}
        show_table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    rows = counted(sheet.rows, "row")
    if sheet.output:
        then = f"Fill in corrected_label, then: reviewflow correct {shlex.quote(str(sheet.output))}"
        show(f"Wrote {rows} to {sheet.output}. {then if sheet.rows else ''}".strip())
    else:
        show(f"{rows} in all." + " Write them to a sheet with --output FILE." * bool(sheet.rows))


def reading_from(assignments: list[str] | None) -> "DataSettings":
    """From --set alone. The settings file describes the training data, not this one."""
    from reviewflow.settings.schema import Chosen, nested, parse_assignments, settings_of

    given = parse_assignments(assignments or [])
    if others := [key for key in given if not key.startswith("data.")]:
        raise SettingsError(f"Here --set takes only the settings under `data`, not {others[0]}.")
    return settings_of(Chosen(nested(given))).data
