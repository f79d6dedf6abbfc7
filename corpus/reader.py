"""Users' files as labelled rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.finder import ColumnFinder
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.discovery.tables import Tables
from reviewflow.corpus.formats.detect import Wanted
from reviewflow.corpus.formats.parts import Part
from reviewflow.corpus.labels import label_key, require_few_classes, tidy_label, unify_labels
from reviewflow.corpus.limits import MAX_LABEL_CHARACTERS
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.corpus.summary import ReadSummary, RowCounts, Skip
from reviewflow.corpus.table import SheetError, Table, Unreadable, as_text, listed
from reviewflow.corpus.texts import (
    SHEET_ERROR,
    UNDECODABLE,
    TextRow,
    batched,
    is_unicode,
    mended,
    refusal,
    string_array,
    text_of,
)
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT
from reviewflow.workspace import StrPath

COLUMN_PREFIX = "column:"

_NO_TEXT = Unreadable("no text field", "Give every record the same fields.")
_NO_LABEL = Unreadable("no label", "Label such rows, or give them apart as --unlabelled.")
_MANY_LABELS = Unreadable("more than one label", "A model gives one class a text: keep one.")
_LONG_LABEL = Unreadable(
    f"a label of more than {MAX_LABEL_CHARACTERS:,} characters", "Check --label."
)
_DROPPED = Unreadable("dropped by labels.map")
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
) -> "Corpus":
    """Files, folders, globs and URLs as one corpus. Raises DataError if one is missing.

    `columns` are kept beside the text and label. `part` chooses within a dataset that comes as
    train, test and unsup.
    """
    paths = resolve_sources(sources, downloads)
    return Corpus(paths, Wanted(data, labelled, part), labels, columns)


class Corpus:
    summary: ReadSummary
    """Set once `batches()` is exhausted."""

    def __init__(
        self, paths: list[Path], wanted: Wanted, labels: LabelSettings, columns: Sequence[str]
    ) -> None:
        self._paths, self._wanted, self._labels, self._columns = paths, wanted, labels, columns

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The kept rows in order, as strings: `text`, `label` if labelled, and `column:NAME`.

        There are no nulls, and empty texts are kept. Raises DataError, perhaps after some batches,
        if a file cannot be read or too many of its rows are skipped.
        """
        tables = Tables(self._paths, self._wanted)
        reading = _Reading(self._wanted, self._labels, self._columns)
        for table in tables:
            yield from reading.batches(table)
        self.summary = reading.summary(", ".join(map(str, self._paths[:3])), tables.notes)


class _Classes:
    """Gives each label its class, and counts them."""

    def __init__(self, settings: LabelSettings) -> None:
        self._map = {label_key(label): name for label, name in settings.map.items()}
        self._spellings: dict[str, str | Unreadable] = {}
        self._written: dict[str, str] = {}
        self._classes: dict[str, str] = {}
        self.counts = Counter[str]()

    def spelling(self, cell: Any) -> str | Unreadable:
        """The cell as a mapped and tidied label, or why the row is skipped."""
        if type(cell) is SheetError:
            return SHEET_ERROR
        if isinstance(cell, list):
            if len(cell) > 1:
                return _MANY_LABELS
            cell = cell[0] if cell else None
        written = as_text(cell)
        if len(written) > MAX_LABEL_CHARACTERS:
            return _LONG_LABEL
        if written not in self._spellings:
            self._spellings[written] = self._mapped(written)
        return self._spellings[written]

    def _mapped(self, written: str) -> str | Unreadable:
        if not is_unicode(written):
            return UNDECODABLE
        if (name := self._map.get(label_key(written))) is not None:
            return name.strip() or _DROPPED
        if label := tidy_label(written):
            self._written[written] = label
        return label or _NO_LABEL

    def of(self, spellings: list[str], file: str) -> list[str]:
        """The classes of a batch. A class keeps the commonest spelling of its first batch."""
        counts = Counter(spellings)
        if new := {label: count for label, count in counts.items() if label not in self._classes}:
            self._classes |= unify_labels(new, known=list(self.counts))
        for spelling, count in counts.items():
            self.counts[self._classes[spelling]] += count
        require_few_classes(list(self.counts), file)
        return [self._classes[spelling] for spelling in spellings]

    def notes(self) -> list[str]:
        spellings: dict[str, list[str]] = {}
        for written, label in self._written.items():
            if label in self._classes:
                spellings.setdefault(self._classes[label], []).append(written)
        notes = [
            f"The labels {listed(sorted(written))} are taken as one class, {listed([name])}."
            for name, written in sorted(spellings.items())
            if len(written) > 1
        ]
        if self._map and (unmapped := sorted(spellings.keys() - set(self._map.values()))):
            notes.append(f"labels.map does not mention {listed(unmapped)}: kept as written.")
        return notes


class _Reading:
    """One pass over a corpus."""

    def __init__(self, wanted: Wanted, labels: LabelSettings, columns: Sequence[str]) -> None:
        self._data, self._labelled, self._extras = wanted.data, wanted.labelled, columns
        self._classes = _Classes(labels)
        self._kept = 0
        self._skips: dict[str, Skip] = {}
        self._chosen: tuple[str, str | None] | None = None

    def batches(self, table: Table) -> Iterator[pa.RecordBatch]:
        texts: list[str] = []
        label, extras = None, []
        if table.sample():
            finder = ColumnFinder(table)
            texts = finder.text(self._data.text)
            label = finder.label(self._data.label, texts) if self._labelled else None
            extras = [finder.named(name) for name in self._extras]
            self._record_choice(table, texts, label)
        for rows in batched(self._usable_rows(table, texts, label)):
            yield self._batch(table, rows, extras)

    def _record_choice(self, table: Table, texts: list[str], label: str | None) -> None:
        # Names are matched whatever their case, so the file's own case is no part of the result.
        asked = {name.casefold(): name for name in [*self._data.text, self._data.label or ""]}
        shown = [mended(asked.get(n.casefold(), n.lower())) for n in [*texts, label or ""]]
        chosen = (" + ".join(shown[:-1]), shown[-1] or None)
        first = self._chosen = self._chosen or chosen
        if label and len({names.plain(n or "") in names.RATING for n in (label, first[1])}) > 1:
            raise DataError(
                f"{table.file} has its labels in {label!r}, and the files before it in "
                f"{first[1]!r}. Name the column to use in all of them with --label."
            )
        if chosen != first:
            table.notes.append(f"the columns read are {listed([n for n in chosen if n])}")

    def _usable_rows(self, table: Table, texts: list[str], label: str | None) -> Iterator[TextRow]:
        read = 0
        faults = Counter[Unreadable]()
        first: dict[Unreadable, int] = {}
        for number, cells in table.rows:
            if not cells:
                continue
            read += 1
            if isinstance(cells, Unreadable):
                fault = cells
            elif cells.keys().isdisjoint(texts):
                fault = _NO_TEXT
            elif not isinstance(text := text_of(table, number, cells, texts), str):
                fault = text
            else:
                name = self._classes.spelling(cells.get(label)) if label else ""
                if isinstance(name, str):
                    yield text, name, cells if self._extras else {}
                    continue
                fault = name
            faults[fault] += 1
            first.setdefault(fault, number)
        for fault, count in faults.items():
            file, row = table.place(first[fault])
            skip = Skip(reason=fault.reason, count=0, file=file, row=row)
            self._skips.setdefault(fault.reason, skip).count += count
        del faults[_DROPPED]
        share, bad = self._data.max_skipped_share, faults.total()
        if bad > max(share * read, 1 if share else 0) or (bad and bad == read):
            lines = [
                f"\n  {refusal(table, first[fault], fault)} ({count:,} like this)"
                for fault, count in faults.most_common()
            ]
            raise DataError(
                f"{table.file}: {bad:,} of {read:,} rows cannot be used. Mend them, or raise "
                f"data.max_skipped_share from {share:g} to go on without them.{''.join(lines)}"
            )
        if not read:
            table.notes.append("no rows")

    def _batch(self, table: Table, rows: list[TextRow], extras: list[str]) -> pa.RecordBatch:
        self._kept += len(rows)
        columns = {TEXT: [text for text, _, _ in rows]}
        if self._labelled:
            columns[LABEL] = self._classes.of([label for _, label, _ in rows], table.file)
        for asked, name in zip(self._extras, extras, strict=True):
            columns[COLUMN_PREFIX + asked] = [mended(as_text(row[2].get(name))) for row in rows]
        return pa.record_batch({key: string_array(cells) for key, cells in columns.items()})

    def summary(self, where: str, notes: list[str]) -> ReadSummary:
        skipped = sum(skip.count for skip in self._skips.values())
        if self._chosen is None:
            raise DataError(f"{where} has no rows: it is empty, or only a header. Export it again.")
        if not self._kept:
            raise DataError(f"labels.map drops every row of {where}. Map some labels to a name.")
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
