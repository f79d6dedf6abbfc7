from pathlib import Path
from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import say, show, show_json


def command(
    data: options.Data,
    text: options.Text = None,
    label: options.Label = None,
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="Where to write, if not ./reviewflow.toml."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a short, commented settings file for the data."""
    from reviewflow.api.init import init
    from reviewflow.settings.schema import DEFAULT_CONFIG, parse_assignments

    columns = {key: name for key, name in (("data.text", text), ("data.label", label)) if name}
    overrides = parse_assignments(assignments or []) | columns
    config = config or DEFAULT_CONFIG
    written = init(data, config=config, preset=preset, overrides=overrides, force=force)
    for problem in written.problems:
        say(f"Problem: {problem}")
    if as_json:
        show_json(written)
    else:
        show(
            f"Wrote {config}: text from {written.text_column!r}, label from "
            f"{written.label_column!r}, {len(written.labels):,} classes."
        )
