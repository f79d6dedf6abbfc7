"""Tables written to the user's file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv


@contextmanager
def table_writer(path: Path) -> Iterator[Callable[[pa.RecordBatch], None]]:
    batches: list[pa.RecordBatch] = []
    yield batches.append
    pyarrow.csv.write_csv(pa.Table.from_batches(batches), path)
