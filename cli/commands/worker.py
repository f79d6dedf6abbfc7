import logging
from contextlib import suppress
from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import say
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    address: Annotated[
        str, typer.Argument(metavar="HOST:PORT", help="This machine, as distribute.workers has it.")
    ],
    artifacts: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The artifacts.url of the runs to work for."),
    ] = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Lend this machine to the Trainer of runs that name it in distribute.workers."""
    from reviewflow.api.worker import worker

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with suppress(KeyboardInterrupt):
        worker(
            address,
            artifacts=artifacts,
            workspace=workspace,
            on_ready=lambda root: say(f"Waiting at {address} for runs with artifacts in {root}."),
        )
