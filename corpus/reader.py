"""Users' files as labelled rows."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa

from reviewflow.corpus.classes import DROPPED, Classes
from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.annotations import with_annotations_resolved
from reviewflow.corpus.columns.finder import ColumnFinder
from reviewflow.corpus.columns.label_cells import LabelColumns
from reviewflow.corpus.columns.margins import skip_margins
from reviewflow.corpus.columns.prodigy import with_prodigy_answers
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.discovery.tables import Tables
from reviewflow.corpus.faults import Faults
from reviewflow.corpus.formats.detect import Wanted
from reviewflow.corpus.formats.parts import Part
from reviewflow.corpus.row_labels import labeller, require_one_label_each
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.corpus.summary import ReadSummary, RowCounts, Skip
from reviewflow.corpus.table import Table, Unreadable, as_text, listed
from reviewflow.corpus.texts import (
    TextRow,
    batched,
    mended,
    string_array,
    text_of,
)
from reviewflow.errors import DataError, TaggedDataError
from reviewflow.features import LABEL, TEXT
from reviewflow.tasks.tags import joined
from reviewflow.workspace import StrPath

COLUMN_PREFIX = "column:"

_NO_TEXT = Unreadable("no text field", "Give every record the same fields.")
_MOST_NOTES = 20


def read_corpus(
    sources: Sequence[StrPath],
    data: DataSettings,
    labels: LabelSettings,
    *,
    labelled: bool = True,
    columns: Sequence[str] = (),
    part: Part = "train",
    downloads: Path | None = None,
    known: Sequence[str] = (),
) -> "Corpus":
    """Files, folders, globs and URLs as one corpus. Raises DataError if one is missing.

    `columns` are kept beside the text and label. `part` chooses within a dataset that comes as
    train, test and unsup. With `labels.kind` "multiple", a label is its tags, `joined`.
    A `known` tag is not split at a comma or the like.
    """
    paths = resolve_sources(sources, downloads)
    return Corpus(
        paths, Wanted(data, labelled, part, labels.kind is not None), labels, columns, known
    )


def has_pipe(paths: Sequence[Path]) -> bool:
    """A pipe cannot be read again."""
    return any(path.is_fifo() for path in paths)


class Corpus:
    summary: ReadSummary
    """Set once `batches()` is exhausted."""

    def __init__(
        self,
        paths: list[Path],
        wanted: Wanted,
        labels: LabelSettings,
        columns: Sequence[str],
        known: Sequence[str],
    ) -> None:
        self._known = known
        self._paths, self._wanted, self._labels, self._columns = paths, wanted, labels, columns

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The kept rows in order, as strings: `text`, `label` if labelled, and `column:NAME`.

        There are no nulls, and empty texts are kept. Raises DataError, perhaps after some batches,
        if a file cannot be read or too many of its rows are skipped, and TaggedDataError if the
        texts turn out to have tags.
        """
        if self.tagged and not (self._labels.separator or has_pipe(self._paths)):
            # Only all the labels together show what joins the tags in a cell.
            try:
                deque(self._read(), maxlen=0)
            except TaggedDataError as error:
                self._labels = self._labels.model_copy(update={"separator": error.separator})
        yield from self._read()

    @property
    def tagged(self) -> bool:
        return self._wanted.labelled and self._labels.kind == "multiple"

    def _read(self) -> Iterator[pa.RecordBatch]:
        tables = Tables(self._paths, self._wanted)
        reading = _Reading(self._wanted, self._labels, self._columns, self._known)
        for table in tables:
            yield from reading.batches(table)
        self.summary = reading.summary(", ".join(map(str, self._paths[:3])), tables.notes)


class _Reading:
    """One pass over a corpus."""

    def __init__(
        self, wanted: Wanted, labels: LabelSettings, columns: Sequence[str], known: Sequence[str]
    ) -> None:
        self._data, self._labelled, self._extras = wanted.data, wanted.labelled, columns
        self._settings, self._classes = labels, Classes(labels, known)
        self._kept = 0
        self._skips: dict[str, Skip] = {}
        self._chosen: tuple[str, str | None] | None = None

    def batches(self, table: Table) -> Iterator[pa.RecordBatch]:
        texts: list[str] = []
        labels, extras = None, []
        if table.sample():
            if self._labelled:
                with_prodigy_answers(with_annotations_resolved(table), self._data.label_columns)
            finder = ColumnFinder(table)
            texts = finder.text(self._data.text)
            labels = finder.label(self._data.label_columns, texts) if self._labelled else None
            extras = [finder.named(name) for name in self._extras]
            self._record_choice(table, texts, labels.titles if labels else [])
        if labels and len(labels.names) == 1:
            skip_margins(table, texts, labels.names[0])
        faults = Faults(table, self._data.max_skipped_share)
        for rows in batched(self._usable_rows(table, texts, labels, faults)):
            yield self._batch(table, rows, extras)
        if labels and self._settings.kind is None:
            require_one_label_each(table, labels, faults, self._classes)
        faults.require_few()
        for skip in faults.skips():
            if (earlier := self._skips.setdefault(skip.reason, skip)) is not skip:
                earlier.count += skip.count
        if not faults.rows:
            table.notes.append("no rows")

    def _record_choice(self, table: Table, texts: list[str], labels: list[str]) -> None:
        # Names are matched whatever their case, so the file's own case is no part of the result.
        asked = {name.casefold(): name for name in [*self._data.text, *self._data.label_columns]}

        def shown(columns: list[str]) -> str:
            return " + ".join(mended(asked.get(n.casefold(), n.lower())) for n in columns)

        chosen = (shown(texts), shown(labels) or None)
        first = self._chosen = self._chosen or chosen
        if len({names.plain(n or "") in names.RATING for n in (chosen[1], first[1])}) > 1:
            raise DataError(
                f"{table.file} has its labels in {chosen[1]!r}, and the files before it in "
                f"{first[1]!r}. Name the column to use in all of them with --label."
            )
        if chosen != first:
            table.notes.append(f"the columns read are {listed([n for n in chosen if n])}")

    def _usable_rows(
        self, table: Table, texts: list[str], labels: LabelColumns | None, faults: Faults
    ) -> Iterator[TextRow]:
        label_of = (
            labeller(table, labels, self._classes, self._settings) if labels else lambda _: ""
        )
        for number, cells in table.rows:
            if not cells:
                continue
            faults.rows += 1
            if isinstance(cells, Unreadable):
                faults.add(number, cells)
            elif cells.keys().isdisjoint(texts):
                faults.add(number, _NO_TEXT)
            elif isinstance(text := text_of(table, number, cells, texts), Unreadable):
                faults.add(number, text)
            elif isinstance(label := label_of(cells), Unreadable):
                faults.add(number, label)
            else:
                yield TextRow(text, label, cells if self._extras else {})

    def _batch(self, table: Table, rows: list[TextRow], extras: list[str]) -> pa.RecordBatch:
        self._kept += len(rows)
        columns = {TEXT: string_array([row.text for row in rows])}
        if self._labelled and self._settings.kind == "multiple":
            tags = iter(self._classes.of([tag for row in rows for tag in row.label], table.file))
            columns[LABEL] = string_array([joined(islice(tags, len(row.label))) for row in rows])
        elif self._labelled:
            spellings = [str(row.label) for row in rows]
            columns[LABEL] = string_array(self._classes.of(spellings, table.file))
        for asked, name in zip(self._extras, extras, strict=True):
            cells = (row.cells.get(name) for row in rows)
            values = ["" if isinstance(c, Unreadable) else mended(as_text(c)) for c in cells]
            columns[COLUMN_PREFIX + asked] = string_array(values)
        return pa.record_batch(columns)

    def summary(self, where: str, notes: list[str]) -> ReadSummary:
        skipped = sum(skip.count for skip in self._skips.values())
        if self._chosen is None:
            raise DataError(f"{where} has no rows: it is empty, or only a header. Export it again.")
        if not self._kept and DROPPED.reason in self._skips:
            raise DataError(f"labels.map drops every row of {where}. Map some labels to a name.")
        if not self._kept:
            raise DataError(f"No row of {where} has a label yet. Label some, and export it again.")
        self._classes.require_unjoined(where)
        notes = notes + self._classes.notes()
        if more := notes[_MOST_NOTES:]:
            notes = [*notes[:_MOST_NOTES], f"And {len(more):,} more notes."]
        return ReadSummary(
            rows=RowCounts(read=self._kept + skipped, kept=self._kept, skipped=skipped),
            skips=list(self._skips.values()),
            text_column=self._chosen[0],
            label_column=self._chosen[1],
            labels=dict(sorted(self._classes.counts.items())),
            notes=[mended(note) for note in notes],
        )
