from pathlib import Path
from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    save_added: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="First write the rows that `correct` added to this file."
        ),
    ] = None,
    discard_added: Annotated[
        bool, typer.Option("--discard-added", help="Erase those rows even if no file has them.")
    ] = False,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Erase the workspace's copies of your texts and requests. Versions and history stay."""
    from reviewflow.api.purge import purge

    purged = purge(workspace=workspace, save_added=save_added, discard_added=discard_added)
    lines = [f"Erased {purged.freed_bytes / 1e6:,.1f} MB."]
    lines += [
        f"The held model of run {run} went too. Run again for it." for run in purged.held_runs
    ]
    lines += [f"The canary of run {run} was stopped." for run in purged.canaries]
    if purged.added_rows:
        lines.append(
            f"Rows that `correct` added went too: {purged.added_rows:,}. To bring them back, give "
            f"it {save_added or 'their sheets'} again."
        )
    show_json(purged) if as_json else show("\n".join(lines))
