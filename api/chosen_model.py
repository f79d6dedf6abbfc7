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
    from reviewflow.store.history import History  # slow to import

    history = History(workspace)
    record = history.run(run)
    base = workspace.serving / record.name
    versions = (base / str(one.version) for one in history.releases(record.name) if one.run == run)
    if not (kept := next(filter(Path.is_dir, versions), None) or history.outputs(record).export):
        cause = "is no longer kept. Run it again" if record.accuracy is not None else "was not made"
        raise InputError(f"The model of run {run} {cause}.")
    with on_disk(kept) as export:
        yield ChosenModel(export, None)
