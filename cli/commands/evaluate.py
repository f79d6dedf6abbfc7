from typing import TYPE_CHECKING, Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json, show_table
from reviewflow.workspace import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from reviewflow.api.evaluation import Evaluation


def command(
    data: options.Data,
    version: Annotated[
        int | None, typer.Option("--version", metavar="N", help="By default the live one.")
    ] = None,
    run: options.RunModel = None,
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
            run=run,
            slices=slices or (),
            settings=settings,
        )
    if as_json:
        show_json(found)
        return
    show(
        f"{f'Run {run}' if run else f'Version {found.version}'} on {found.rows.kept:,} rows "
        f"(text from {found.text_column!r}, label from {found.label_column!r})"
    )
    _show_figures(found)
    show_table(
        [
            "tag" if found.kind == "multiple" else "class",
            "rows",
            "precision",
            "recall",
            "95% interval",
        ],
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
    show("")
    show_table(
        ["surest answers", "right", "95% interval"],
        [
            [f"{of.coverage:.0%}", f"{of.precision:.1%}", _range(of.precision_interval)]
            for of in found.precision_by_coverage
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


def _show_figures(found: "Evaluation") -> None:
    def share(title: str, value: float | None, interval: tuple[float, float] | None) -> None:
        if value is not None and interval:
            show(f"{title} {value:.2%} (95% interval {_range(interval, 2)})")

    if found.mae_interval:
        low, high = found.mae_interval
        show(f"Mean absolute error {found.mae:.3f} (95% interval {low:.3f} to {high:.3f})")
    if found.kind == "multiple":
        share("Micro F1", found.micro_f1, found.micro_f1_interval)
        share("Every tag right on", found.accuracy, found.accuracy_interval)
    else:
        share("Accuracy", found.accuracy, found.accuracy_interval)
        share("Balanced accuracy", found.balanced_accuracy, found.balanced_accuracy_interval)
    show(f"Macro F1 {found.macro_f1:.2%}, calibration error {found.calibration_error:.2%}")
    confident = f"Confident of {found.coverage:.2%} of its answers"
    if found.coverage:
        share(
            f"{confident}, and right on",
            found.confident_accuracy,
            found.confident_accuracy_interval,
        )
    else:
        show(confident)
    show("")


def _range(interval: tuple[float, float], places: int = 1) -> str:
    return " to ".join(f"{end:.{places}%}" for end in interval)
