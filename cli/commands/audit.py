from typing import Annotated

import typer

from reviewflow.cli import options, sheets
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    output: sheets.Output = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", help="How many rows. By default all disputed ones.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Do without a second, larger encoder.")
    ] = False,
    label_studio: sheets.LabelStudio = False,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """List the training rows whose label is probably wrong, likeliest first."""
    from reviewflow.api.audit import audit
    from reviewflow.cli.display import showing_progress

    with showing_progress():
        sheet = audit(
            output,
            count=count,
            quick=quick,
            label_studio=label_studio,
            workspace=workspace,
            model=model,
        )
    sheets.show_sheet(sheet, as_json)
