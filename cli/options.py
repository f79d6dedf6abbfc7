"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from reviewflow.settings.schema import Settings

Data = Annotated[
    list[str], typer.Argument(metavar="DATA...", help="Files, folders, globs or URLs.")
]
WorkspaceFolder = Annotated[
    Path, typer.Option("--workspace", metavar="DIR", help="Where models and history are kept.")
]
RunModel = Annotated[
    int | None,
    typer.Option("--run", metavar="N", help="The model of this run, even if it is not live."),
]
Model = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="Which model, if there are several.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Text = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COLUMN", help="The text column. Repeat it to join several."),
]
Label = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="COLUMN", help="The label column. Repeat it for 0/1 columns."),
]
Eval = Annotated[
    list[str] | None,
    typer.Option("--eval", metavar="DATA", help="Labelled rows for the gate to judge on."),
]
Unlabelled = Annotated[
    list[str] | None,
    typer.Option("--unlabelled", metavar="DATA", help="More text to learn word vectors from."),
]
Preset = Annotated[
    str | None, typer.Option("--preset", metavar="NAME", help="A named set of settings.")
]
Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="Settings, by default ./reviewflow.toml if it exists."
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as gate.min_accuracy=0.9."),
]
Slices = Annotated[
    list[str] | None,
    typer.Option("--slice", metavar="COLUMN", help="Also judge the model on each of its values."),
]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COLUMN", help="Keep rows that share a value in one split."),
]


def settings_from(
    config: Path | None = None,
    assignments: list[str] | None = None,
    *,
    preset: str | None = None,
    text: list[str] | None = None,
    label: list[str] | None = None,
    slices: list[str] | None = None,
    group: str | None = None,
) -> "Settings":
    """The settings that a command's options add up to."""
    from reviewflow.settings.schema import load_settings, parse_assignments

    flags: dict[str, Any] = {
        "data.text": text,
        "data.label": label,
        "gate.slices": slices,
        "split.group": group,
    }
    overrides = parse_assignments(assignments or []) | {k: v for k, v in flags.items() if v}
    return load_settings(config, preset=preset, overrides=overrides)
