"""Examples artifacts held as Parquet, which Beam then moves in whole Arrow batches."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq
from tfx.components.util import examples_utils
from tfx.proto import example_gen_pb2
from tfx.types import Artifact, artifact_utils

from reviewflow.storage import locate, parquet_files, readable, write_file


def mark_as_parquet(examples: Artifact, splits: Sequence[str]) -> None:
    """Set the properties by which stock TFX components know how to read the artifact."""
    examples.split_names = artifact_utils.encode_split_names(list(splits))
    examples_utils.set_payload_format(examples, example_gen_pb2.FORMAT_PARQUET)
    examples_utils.set_file_format(examples, "FILE_FORMAT_PARQUET")


def split_names(examples: Artifact) -> list[str]:
    return json.loads(examples.split_names)


def split_folder(uri: str, split: str) -> str:
    return posixpath.join(uri, f"Split-{split}")


def split_files(uri: str, split: str) -> list[str]:
    """In row order. Empty if the artifact at this URI lacks the split."""
    return parquet_files(split_folder(uri, split))


def read_batches(
    files: Iterable[str], columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """The files' rows, in order, a row group at a time."""
    for path in files:
        with pq.ParquetFile(readable(locate(path))) as parquet:
            for group in range(parquet.num_row_groups):
                yield from parquet.read_row_group(group, columns).combine_chunks().to_batches()


def write_batch(batch: pa.RecordBatch | pa.Table, folder: str, name: str) -> None:
    """Write `folder/name.parquet`. A retried bundle writes the same file again."""
    content = pa.BufferOutputStream()
    pq.write_table(
        pa.table(batch), content, compression="lz4", use_dictionary=False, write_statistics=False
    )
    write_file(locate(folder) / f"{name}.parquet", memoryview(content.getvalue()))
