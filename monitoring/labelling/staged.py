"""The staged rows that count: of a text in several spans, those of the newest."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reviewflow.examples.staging import staged_files
from reviewflow.features import KEY
from reviewflow.store.records import Span
from reviewflow.workspace import Workspace


def newest_files(
    workspace: Workspace,
    spans: Sequence[Span],
    columns: Sequence[str] | None,
    *,
    only: Sequence[int] | None = None,
) -> Iterator[pa.Table]:
    """A table for each file that has such rows, or such rows with `only` those keys."""
    newer = np.empty(0, np.int64)
    for span in reversed(spans):
        own = [newer]
        for path in staged_files(workspace.spans / str(span.staged)):
            file = pq.ParquetFile(path)
            keys = file.read([KEY])[KEY].to_numpy()
            wanted = True if only is None else np.isin(keys, np.array(only, np.int64))
            if (wanted := wanted & ~np.isin(keys, newer)).any():
                own.append(keys[wanted])
                yield file.read(columns).filter(wanted)
        newer = np.concatenate(own)
