"""Takes labels back from people, into every later run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewflow.api.tables import Data, Inputs, as_files
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.settings import DataSettings
from reviewflow.errors import DataError, InputError
from reviewflow.monitoring.labelling.labelled import Labelled
from reviewflow.monitoring.labelling.recording import Corrected, record
from reviewflow.monitoring.labelling.returned import read_returned
from reviewflow.serving.texts import Columns, as_names
from reviewflow.store.corrections import NO_FILE, Corrections
from reviewflow.store.locking import exclusive, require_writable
from reviewflow.workspace import DEFAULT_WORKSPACE, FORMAT_VERSION, StrPath, Workspace


def correct(
    data: Data,
    *,
    text: Columns = None,
    label: str | None = None,
    new_labels: Sequence[str] = (),
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    reading: DataSettings | None = None,
) -> Corrected:
    """Record the labels in a filled-in sheet, a labelling tool's export or a table, as one batch.

    They are in `corrected_label`, unless `label` names another column. Blank ones are passed over.
    Raises DataError, and records nothing, if one looks like a slip and is not in `new_labels`.
    """
    labelled = Labelled.open(workspace, model, to_change=True)
    reading = reading or DataSettings()
    columns = {"text": as_names(text) or reading.text, "label": label or reading.label}
    with as_files(data) as files, TemporaryDirectory() as downloads:
        if not files:
            raise DataError("No corrections were given. Give a file or a table.")
        paths = resolve_sources(files, Path(downloads))
        returned = read_returned(
            paths, reading.model_copy(update=columns), labelled.run.text_columns
        )
        source = ", ".join(Path(file).name for file in Inputs.of(data).files) or NO_FILE
        with _changing(labelled.workspace, labelled.corrections):
            return record(labelled, returned, source, as_names(new_labels))


def undo_correction(
    batch: int | None = None, *, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None
) -> Corrected:
    """Withdraw a batch, by default the newest, and say what it had done."""
    opened = Workspace.open(workspace)
    store = Corrections(opened, opened.choose_model(model, to_change=True))
    with _changing(opened, store):
        found = [one for one in store.batches() if batch in (None, one.number)]
        if not found:
            what = "are no corrections" if batch is None else f"is no batch {batch}"
            raise InputError(f"There {what} to undo. `reviewflow correct --list` lists them.")
        undone = Corrected.of(found[-1], store.texts(found[-1]))
        store.undo(found[-1])
    return undone


def corrections(
    *, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None
) -> list[Corrected]:
    """The batches that stand, oldest first."""
    opened = Workspace.open(workspace)
    store = Corrections(opened, opened.choose_model(model))
    return [Corrected.of(batch, store.texts(batch)) for batch in store.batches()]


@contextmanager
def _changing(workspace: Workspace, store: Corrections) -> Iterator[None]:
    require_writable(workspace)
    if workspace.format < FORMAT_VERSION:
        # This migrates it. An earlier release would train on without the corrections.
        with exclusive(workspace, uses_artifacts=False):
            pass
    with store.changing():
        yield
