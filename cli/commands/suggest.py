from typing import Annotated

import typer

from reviewflow.cli import options, sheets
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA...]", help="Unlabelled texts. By default, logged requests."),
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", help="How many texts.")] = 100,
    output: sheets.Output = None,
    label_studio: sheets.LabelStudio = False,
    text: options.Text = None,
    assignments: options.Assignments = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Pick the texts to label next."""
    from reviewflow.api.suggest import Files, suggest
    from reviewflow.cli.display import showing_progress

    with showing_progress():
        sheet = suggest(
            Files(data) if data else None,
            output,
            count=count,
            text=text,
            label_studio=label_studio,
            workspace=workspace,
            model=model,
            reading=sheets.reading_from(assignments),
        )
    sheets.show_sheet(sheet, as_json)
