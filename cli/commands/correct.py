from typing import TYPE_CHECKING, Annotated

import typer

from reviewflow.cli import options, sheets
from reviewflow.cli.output import say, show, show_json, show_table
from reviewflow.errors import InputError
from reviewflow.workspace import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from reviewflow.monitoring.labelling.recording import Corrected

_SHOWN_ROWS = 20


def command(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="A filled-in sheet, or a labelling tool's export."),
    ] = None,
    new_labels: Annotated[
        list[str] | None,
        typer.Option("--new-label", metavar="NAME", help="A new class, and no slip. Repeatable."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Withdraw the newest batch.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show the batches that stand.")] = False,
    batch: Annotated[
        int | None, typer.Option(metavar="N", help="The batch to undo, or to list in full.")
    ] = None,
    text: options.Text = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The right labels, if not in corrected_label."),
    ] = None,
    assignments: options.Assignments = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Take corrected and new labels into every later run."""
    if bool(files) + undo + listing != 1 or (files and batch is not None):
        raise InputError("Give a file of corrections, or else --undo or --list with any --batch.")
    from reviewflow.api.correct import correct, corrections, undo_correction

    if listing:
        _list(corrections(workspace=workspace, model=model), batch, as_json)
        return
    if undo:
        result = undo_correction(batch, workspace=workspace, model=model)
        outcome = f"Undid batch {result.batch}: {_counts(result)}. The next run goes without it."
    else:
        result = correct(
            files,
            text=text,
            label=label,
            new_labels=new_labels or (),
            workspace=workspace,
            model=model,
            reading=sheets.reading_from(assignments),
        )
        outcome = _outcome(result)
    if as_json:
        show_json(result)
        return
    for note in result.notes:
        say(note)
    if not undo:
        _show_changes(result, _SHOWN_ROWS)
    show(outcome)


def _counts(result: "Corrected") -> str:
    added = (
        f"{result.erased:,} added and since purged" if result.erased else f"{result.added:,} added"
    )
    return f"{result.changed:,} changed, {added}, {result.confirmed:,} confirmed"


def _outcome(result: "Corrected") -> str:
    if result.batch:
        return (
            f"Batch {result.batch}: {_counts(result)}, {result.blank:,} left blank. Every run from "
            "now on takes them in. To withdraw them: reviewflow correct --undo"
        )
    if result.confirmed:
        return f"Nothing is new: all {result.confirmed:,} of these labels were taken in before."
    if not result.blank:
        return "Nothing was corrected."
    return "No row has a correction. If the right labels are in another column, add --label COLUMN."


def _show_changes(result: "Corrected", most: int | None) -> None:
    from reviewflow.tasks.tags import shown

    rows = [
        [
            "(new)" if one.before is None else shown(one.before),
            shown(one.after),
            sheets.excerpt(one.text),
        ]
        for one in result.changes[:most]
    ]
    if rows:
        show_table(["was", "is", "text"], rows)
    if more := len(result.changes) - len(rows):
        show(f"and {more:,} more: reviewflow correct --list --batch {result.batch}")


def _list(batches: list["Corrected"], number: int | None, as_json: bool) -> None:
    batches = [one for one in batches if number in (None, one.batch)]
    if number is not None and not batches:
        raise InputError(f"There is no batch {number}. `reviewflow correct --list` lists them.")
    if as_json:
        show_json({"batches": batches})
    elif not batches:
        show("There are no corrections.")
    else:
        rows = [
            [
                str(one.batch),
                f"{one.at.astimezone():%Y-%m-%d %H:%M}" if one.at else "",
                _counts(one),
                one.source or "(purged)",
            ]
            for one in batches
        ]
        show_table(["batch", "when", "rows", "from"], rows)
        if number is not None and not batches[0].source:
            show("Its texts were erased by `purge`.")
        elif number is not None:
            _show_changes(batches[0], None)
