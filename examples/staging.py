"""Users' files, read once into Parquet, so that each span is ingested once and checked early."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reviewflow.atomic import drafting
from reviewflow.corpus.near_copies import as_column, sketches
from reviewflow.corpus.reader import Corpus
from reviewflow.corpus.splits import text_keys
from reviewflow.features import (
    EMPTY,
    KEY,
    LABEL,
    LENGTH,
    LIVE_TEXT,
    SKETCH,
    SLICE_PREFIX,
    TEXT,
    TEXT_SEPARATOR,
)
from reviewflow.storage import Location, locate, parquet_files, readable
from reviewflow.workspace import SPAN_SUMMARY_FILE

SPLIT_KEY = "split_key"

# A file is Beam's unit of work, and is held in memory whole.
_FILE_BYTES = 4 << 20


@contextmanager
def staging(
    corpus: Corpus,
    folder: Path,
    *,
    slices: Sequence[str] = (),
    group: str | None = None,
    live_columns: Sequence[str] = (),
) -> Iterator[None]:
    """Write the corpus. `folder` appears, whole, if the block that follows raises nothing."""
    with drafting(folder, durable=True) as draft:
        draft.mkdir()
        for number, rows in enumerate(_in_file_sizes(corpus.batches())):
            table = _with_keys(rows, slices, group, live_columns)
            pq.write_table(table, draft / f"{number:06}.parquet", compression="lz4")
        (draft / SPAN_SUMMARY_FILE).write_text(corpus.summary.model_dump_json(), encoding="utf-8")
        yield


def staged_files(folder: str | Path) -> list[Location]:
    return [locate(file) for file in parquet_files(folder)]


def read_staged(file: Location, columns: Sequence[str]) -> pa.Table:
    return pq.ParquetFile(readable(file)).read(columns)


def sample_staged(folders: Iterable[str | Path], columns: Sequence[str], rows: int) -> pa.Table:
    """About `rows` rows, taken evenly from all the files."""
    files = [file for folder in folders for file in staged_files(folder)]
    share = rows / sum(pq.read_metadata(readable(file)).num_rows for file in files)
    random = np.random.default_rng(0)
    tables = (read_staged(file, columns) for file in files)
    return pa.concat_tables(table.filter(random.random(len(table)) < share) for table in tables)


def _in_file_sizes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Cut by row content alone, so that the same rows give the same files from any format."""
    held = None
    for batch in batches:
        table = pa.table(batch)
        held = table if held is None else pa.concat_tables([held, table])
        while True:
            sizes = np.cumsum(pc.binary_length(held[TEXT]).to_numpy() + 64, dtype=np.int64)
            if not len(sizes) or sizes[-1] < _FILE_BYTES:
                break
            cut = int(np.searchsorted(sizes, _FILE_BYTES)) + 1
            yield held.slice(0, cut)
            held = held.slice(cut)
    if held:
        yield held


def _with_keys(
    rows: pa.Table, slices: Sequence[str], group: str | None, live_columns: Sequence[str]
) -> pa.Table:
    texts = rows[TEXT].combine_chunks()
    live_texts = pa.nulls(len(rows), texts.type)
    if live_columns:
        parts = [rows[f"column:{name}"] for name in live_columns]
        live_texts = pc.binary_join_element_wise(*parts, pa.scalar(TEXT_SEPARATOR, parts[0].type))
    keys = split_keys = text_keys(texts)
    if group:
        groups = rows[f"column:{group}"].combine_chunks()
        split_keys = np.where(_blank(groups), keys, text_keys(groups))
    return pa.table(
        {
            TEXT: texts,
            LABEL: rows[LABEL] if LABEL in rows.column_names else pa.repeat("", len(rows)),
            KEY: keys,
            SPLIT_KEY: split_keys,
            SKETCH: as_column(sketches(texts.to_pylist())),
            LIVE_TEXT: live_texts.cast(texts.type),
            LENGTH: pc.utf8_length(texts).cast(pa.int64()),
            EMPTY: _blank(texts).astype(np.int64),
            **{SLICE_PREFIX + name: rows[f"column:{name}"] for name in slices},
        }
    )


def _blank(texts: pa.Array) -> np.ndarray:
    return pc.binary_length(pc.utf8_trim_whitespace(texts)).to_numpy() == 0
