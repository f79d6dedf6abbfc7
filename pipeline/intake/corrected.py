"""Makes the standing corrections into a run's newest span, whose labels so outrank all others."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from reviewflow.atomic import drafting
from reviewflow.corpus.reader import COLUMN_PREFIX, Corpus
from reviewflow.corpus.summary import ReadSummary, RowCounts
from reviewflow.corpus.table import counted
from reviewflow.corpus.texts import TextRow, batched, string_array
from reviewflow.digests import digest_of
from reviewflow.examples.staging import staging
from reviewflow.features import CORRECTIONS_SPAN, KEY, LABEL, TEXT
from reviewflow.monitoring.labelling.staged import newest_files
from reviewflow.monitoring.labelling.standing import Standing, meaning
from reviewflow.settings.schema import Settings
from reviewflow.store.records import Span
from reviewflow.tasks.tags import count_tags
from reviewflow.workspace import Workspace


def corrections_span(
    workspace: Workspace, standing: Standing, spans: Sequence[Span], settings: Settings
) -> Span | None:
    """None if the data of `spans` already is as the corrections would have it.

    It holds each changed row as the data has it, with its group and slices, and the added rows.
    """
    held = [
        pair
        for rows in newest_files(workspace, spans, [KEY, LABEL], only=list(standing.labels))
        for pair in zip(rows[KEY].to_pylist(), rows[LABEL].to_pylist(), strict=True)
    ]
    changed = {
        key: standing.labels[key]
        for key, label in held
        if meaning(label) != meaning(standing.labels[key])
    }
    added = sorted(standing.rows.keys() - {key for key, _ in held})
    labels = changed | {key: standing.labels[key] for key in added}
    if not labels:
        return None

    newest = spans[-1].summary
    assert newest
    summary = ReadSummary(
        rows=RowCounts(read=len(added), kept=len(added)),
        skips=[],
        text_column=newest.text_column,
        label_column=newest.label_column,
        labels=dict(sorted(count_tags(labels.values()).items())),
        notes=[_note(len(changed), len(added))],
    )
    digest = digest_of(sorted(labels.items()), [standing.rows[key] for key in added])
    staged = digest_of(digest, [span.staged for span in spans])[:32]
    if not (folder := workspace.spans / staged).is_dir():
        rows = [TextRow(standing.rows[key], labels[key], {}) for key in added]
        with drafting(folder, durable=True) as draft:
            slices = settings.gate.slices
            with staging(_Added(rows, slices, summary), draft, slices=slices):
                pass
            _write_changed(workspace, spans, changed, draft)
    return Span(
        name=CORRECTIONS_SPAN,
        folder=None,
        files={},
        digest=digest,
        mistakes=True,
        staged=staged,
        summary=summary,
    )


def _note(changed: int, added: int) -> str:
    note = f"Corrections change {counted(changed, 'label')} and add {counted(added, 'row')}."
    return note + " Added rows are trained on, but not judged or calibrated on." * bool(added)


class _Added(Corpus):
    """Rows that need no reading. They have no value in any slice."""

    def __init__(self, rows: list[TextRow], slices: Sequence[str], summary: ReadSummary) -> None:
        self._rows, self._slices, self.summary = rows, slices, summary

    def batches(self) -> Iterator[pa.RecordBatch]:
        for rows in batched(self._rows):
            columns = {TEXT: [row.text for row in rows], LABEL: [str(row.label) for row in rows]}
            columns |= {COLUMN_PREFIX + name: [""] * len(rows) for name in self._slices}
            yield pa.record_batch({name: string_array(cells) for name, cells in columns.items()})


def _write_changed(
    workspace: Workspace, spans: Sequence[Span], labels: Mapping[int, str], folder: Path
) -> None:
    for number, rows in enumerate(newest_files(workspace, spans, None, only=list(labels))):
        corrected = string_array([labels[key] for key in rows[KEY].to_pylist()])
        rows = rows.set_column(rows.column_names.index(LABEL), LABEL, corrected)
        pq.write_table(rows, folder / f"changed-{number:06}.parquet", compression="lz4")
