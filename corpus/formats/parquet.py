"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from reviewflow.corpus.formats.arrow import arrow_table
from reviewflow.corpus.formats.streams import damaged, size_of
from reviewflow.corpus.limits import require_sane_size
from reviewflow.corpus.table import Table


def read_parquet(file: str, stream: IO[bytes]) -> Table:
    size = size_of(stream)
    with _explaining_damage(file):
        parquet = pq.ParquetFile(stream, buffer_size=1 << 20)
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    declared = sum(group.total_byte_size for group in groups)
    require_sane_size(file, packed=size, unpacked=declared)

    def batches() -> Iterator[pa.RecordBatch]:
        unpacked = 0
        # One dictionary entry can fill every row, so a file that packs oddly well is sipped.
        batch_rows = 4 if declared > 15 * size else 256
        with _explaining_damage(file):
            for batch in parquet.iter_batches(batch_rows, use_threads=False):
                unpacked += batch.nbytes
                require_sane_size(file, packed=size, unpacked=unpacked)
                yield batch

    return arrow_table(file, parquet.schema_arrow, batches())


@contextmanager
def _explaining_damage(file: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except pa.ArrowException as error:
        raise damaged(file, error) from None
