from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json, show_table
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    data: options.Data,
    version: Annotated[
        int | None, typer.Option("--version", metavar="N", help="By default the live one.")
    ] = None,
    text: options.Text = None,
    label: options.Label = None,
    slices: options.Slices = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Score the live model on labelled data."""
    from reviewflow.api.evaluate import evaluate
    from reviewflow.cli.display import showing_progress

    settings = options.settings_from(config, assignments, text=text, label=label)
    with showing_progress():
        found = evaluate(
            data,
            workspace=workspace,
            model=model,
            version=version,
            slices=slices or (),
            settings=settings,
        )
    if as_json:
        show_json(found)
        return
    show(
        f"Version {found.version} on {found.rows.kept:,} rows "
        f"(text from {found.text_column!r}, label from {found.label_column!r})\n"
        f"Accuracy {found.accuracy:.2%} (95% interval {_range(found.accuracy_interval, 2)})\n"
        f"Balanced accuracy {found.balanced_accuracy:.2%} "
        f"(95% interval {_range(found.balanced_accuracy_interval, 2)})\n"
        f"Macro F1 {found.macro_f1:.2%}, calibration error {found.calibration_error:.2%}\n"
    )
    show_table(
        ["class", "rows", "precision", "recall", "95% interval"],
        [
            [
                name,
                f"{of.rows:,}",
                f"{of.precision:.1%}",
                f"{of.recall:.1%}",
                _range(of.recall_interval),
            ]
            for name, of in found.classes.items()
        ],
    )
    for column, values in found.slices.items():
        show("")
        show_table(
            [column, "rows", "accuracy", "95% interval"],
            [
                [
                    value or "(empty)",
                    f"{of.rows:,}",
                    f"{of.accuracy:.1%}",
                    _range(of.accuracy_interval),
                ]
                for value, of in values.items()
            ],
        )
        if rest := found.rows.kept - sum(of.rows for of in values.values()):
            show(f"and {rest:,} rows with rarer values")
    for name, rows in found.unseen_labels.items():
        show(f"The model has never seen the label {name!r}: its {rows:,} rows count as mistakes.")
    for skip in found.skips:
        show(f"Skipped {skip.count:,} rows ({skip.reason}), first {skip.file}, row {skip.row}.")


def _range(interval: tuple[float, float], places: int = 1) -> str:
    return " to ".join(f"{end:.{places}%}" for end in interval)
