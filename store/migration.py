"""Brings a workspace of an earlier format up to date. Each step can be cut off and done again."""

import pyarrow as pa
import pyarrow.parquet as pq

from reviewflow.atomic import drafting
from reviewflow.corpus.near_copies import as_column, sketches
from reviewflow.features import LIVE_TEXT, SKETCH, TEXT
from reviewflow.store.privacy import make_private_folders, make_readable
from reviewflow.workspace import FORMAT_VERSION, Workspace, versions_in


def migrate(workspace: Workspace) -> None:
    """From format 1 or 2. Their records in ML Metadata, and of the gate, are read as they are."""
    make_private_folders(workspace, even_if_there=True)
    for name in workspace.model_names():
        for version in versions_in(workspace.serving / name):
            make_readable(workspace.export(name, version))
    # A staged span may be the only copy of an edited file's last good content.
    for file in workspace.spans.glob("*/*.parquet"):
        if SKETCH not in pq.read_schema(file).names:
            rows = pq.ParquetFile(file).read()
            rows = rows.append_column(SKETCH, as_column(sketches(rows[TEXT].to_pylist())))
            rows = rows.append_column(LIVE_TEXT, pa.nulls(len(rows), rows[TEXT].type))
            with drafting(file) as draft:
                pq.write_table(rows, draft, compression="lz4")
    workspace.record_format(FORMAT_VERSION)
