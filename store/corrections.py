"""The labels that `correct` has taken, in numbered batches. These files are part of the format.

A batch is two files. One has labels by the hashes of their texts, and the other has the texts, so
that `purge` erases those by deleting alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field

from reviewflow.atomic import drafting, remove_drafts
from reviewflow.errors import InputError
from reviewflow.store.privacy import PRIVATE
from reviewflow.store.records import now
from reviewflow.tasks.tags import tags_of
from reviewflow.workspace import Workspace

_FOLDER, _LOCK = "corrections", ".lock"
NO_FILE = "a table"
"""The source of a batch that came from Python or from the local page."""
_LABELS, _TEXTS = ".labels.json", ".texts.json"


class Change(BaseModel):
    text: str
    before: str | None
    """None for a text that had no label."""
    after: str


class Batch(BaseModel):
    number: int
    at: datetime = Field(default_factory=now)
    classes: list[str]
    """The model's at the time, by which a later change of task is told."""
    tagged: bool
    labels: dict[int, str]
    """By the keys of their texts."""
    added: list[int]
    """The keys that the data lacked."""
    counts: dict[str, int]
    undone: bool = False


class Texts(BaseModel):
    source: str = ""
    rows: dict[int, str] = {}
    """The texts that the data lacks, by key. They are trained on as rows of their own."""
    changes: list[Change] = []


class Corrections:
    """One model's. Reading needs no lock, since each file appears whole."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._folder = workspace.root / _FOLDER / name

    def batches(self) -> list[Batch]:
        """Those that stand, oldest first."""
        found = (self._batch(number) for number in self._numbers())
        return [batch for batch in found if not batch.undone]

    def added_keys(self) -> set[int]:
        """Those that any batch added, even one that was undone."""
        return {key for number in self._numbers() for key in self._batch(number).added}

    def texts(self, batch: Batch) -> Texts | None:
        """None after a purge."""
        try:
            return Texts.model_validate_json(self._file(batch.number, _TEXTS).read_bytes())
        except FileNotFoundError:
            return None

    def standing(self, batches: list[Batch]) -> tuple[dict[int, str], dict[int, str]]:
        """By key: the newest label of each text, and the texts that are rows of their own."""
        labels: dict[int, str] = {}
        rows: dict[int, str] = {}
        for batch in batches:
            labels |= batch.labels
            rows |= (self.texts(batch) or Texts()).rows
        return labels, rows

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Its own lock, so that people can go on labelling during a run."""
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(PRIVATE, exist_ok=True)
        with FileLock(self._folder / _LOCK):
            yield

    def next_number(self) -> int:
        return max(self._numbers(), default=0) + 1

    def add(self, batch: Batch, texts: Texts) -> None:
        self._write(self._file(batch.number, _TEXTS), texts)
        self._write(self._file(batch.number, _LABELS), batch)

    def undo(self, batch: Batch) -> None:
        """Its number stays taken, so that undoing it twice can't undo another."""
        emptied = batch.model_copy(update={"labels": {}, "undone": True})
        self._write(self._file(batch.number, _LABELS), emptied)
        self._file(batch.number, _TEXTS).unlink(missing_ok=True)

    def erase_texts(self) -> int:
        """Gives the number of added rows that go with them."""
        with self.changing():
            rows = self.standing(self.batches())[1]
            remove_drafts(self._folder)
            for file in self._folder.glob(f"*{_TEXTS}"):
                file.unlink()
        return len(rows)

    def _numbers(self) -> list[int]:
        names = (file.name.removesuffix(_LABELS) for file in self._folder.glob(f"*{_LABELS}"))
        return sorted(int(name) for name in names if name.isdecimal())

    def _batch(self, number: int) -> Batch:
        return Batch.model_validate_json(self._file(number, _LABELS).read_bytes())

    def _file(self, number: int, suffix: str) -> Path:
        return self._folder / f"{number:06}{suffix}"

    def _write(self, file: Path, record: BaseModel) -> None:
        try:
            with drafting(file, durable=True) as draft:
                draft.touch(0o600)
                draft.write_text(record.model_dump_json(), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write in {self._folder}: {error.strerror}.") from None


@dataclass(frozen=True)
class AddedRow:
    model: str
    text: str
    label: str | list[str]
    """A list of tags, if the model has those."""
    has_sheet: bool
    """It came in a file, which can be given again."""


def added_rows(workspace: Workspace) -> list[AddedRow]:
    """Of every model: the texts that only the corrections hold."""
    found = {}
    for name in _models(workspace):
        store = Corrections(workspace, name)
        batches = store.batches()
        labels, _ = store.standing(batches)
        for batch in batches:
            texts = store.texts(batch) or Texts()
            for key, text in texts.rows.items():
                label = tags_of(labels[key]) if batch.tagged else labels[key]
                found[name, key] = AddedRow(name, text, label, texts.source != NO_FILE)
    return list(found.values())


def erase_corrections(workspace: Workspace) -> int:
    """Erase the texts of every model's. Gives the number of added rows that go with them."""
    return sum(Corrections(workspace, name).erase_texts() for name in _models(workspace))


def _models(workspace: Workspace) -> list[str]:
    files = (
        file for end in (_LABELS, _TEXTS) for file in workspace.root.glob(f"{_FOLDER}/*/*{end}")
    )
    return sorted({file.parent.name for file in files})
