"""Every row of a file with its text, for scoring."""

import csv
import gzip
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.sources import data_files, resolve_sources


def read_records(
    source: str, data: DataSettings, downloads: Path | None = None
) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
    for path in (f for p in resolve_sources([source], downloads) for f in data_files(p)):
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8", newline=""
        ) as file:
            first = file.readline()
            separator = "\t" if "\t" in first else ","
            names = next(csv.reader([first], delimiter=separator))
            text = data.text or [n for n in names if n in ("text", "document", "review")][:1]
            rows = csv.reader(file, delimiter=separator)
            while chunk := list(islice(rows, 2048)):
                batch = pa.record_batch(
                    [pa.array(c, pa.string()) for c in zip(*chunk, strict=True)], names
                )
                yield batch, batch[text[0]]
