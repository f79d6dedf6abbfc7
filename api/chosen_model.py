"""The model that a command is asked about: a version, or the model of a run that may be held."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reviewflow.errors import InputError
from reviewflow.storage import on_disk
from reviewflow.workspace import Workspace


@dataclass(frozen=True)
class ChosenModel:
    export: Path
    version: int | None
    """None if it was asked for by its run."""


@contextmanager
def chosen_model(
    workspace: Workspace, model: str | None, version: int | None, run: int | None
) -> Iterator[ChosenModel]:
    if run is None:
        export = workspace.export(workspace.choose_model(model), version)
        yield ChosenModel(export, int(export.name))
        return
    if version is not None:
        raise InputError("Give either a version or a run, not both.")
    from reviewflow.store.candidates import kept_export  # slow to import
    from reviewflow.store.history import History

    history = History(workspace)
    record = history.run(run)
    if not (kept := kept_export(history, record)):
        cause = "was not made" if record.accuracy is None else "is no longer kept. Run it again"
        raise InputError(f"The model of run {run} {cause}.")
    with on_disk(kept) as export:
        yield ChosenModel(export, None)
