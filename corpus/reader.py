"""Users' files as labelled rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import pyarrow as pa

from reviewflow.corpus.records import read_records
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.corpus.summary import ReadSummary, RowCounts


class Corpus:
    summary: ReadSummary

    def __init__(
        self, sources: Sequence[str], data: DataSettings, labelled: bool, columns: Sequence[str]
    ) -> None:
        self._arguments = sources, data, labelled, columns

    def batches(self) -> Iterator[pa.RecordBatch]:
        sources, data, labelled, columns = self._arguments
        label, rows, counts = data.label or "label", 0, Counter[str]()
        for source in sources:
            for batch, texts in read_records(str(source), data):
                rows += len(texts)
                out = {"text": texts}
                if labelled:
                    out["label"] = batch[label]
                    counts.update(batch[label].to_pylist())
                yield pa.record_batch(out | {f"column:{name}": batch[name] for name in columns})
        self.summary = ReadSummary(
            rows=RowCounts(read=rows, kept=rows),
            skips=[],
            text_column="text",
            label_column=label if labelled else None,
            labels=dict(sorted(counts.items())),
            notes=[],
        )


def read_corpus(
    sources: Sequence[str],
    data: DataSettings,
    labels: LabelSettings,
    *,
    labelled: bool = True,
    columns: Sequence[str] = (),
    part: Literal["train", "test", "unsup"] = "train",
    downloads: Path | None = None,
) -> Corpus:
    return Corpus(sources, data, labelled, columns)
