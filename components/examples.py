"""Examples artifacts held as Parquet, which Beam then moves in whole Arrow batches."""

import json
import posixpath
from collections.abc import Iterable, Iterator, Sequence

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.io.filesystems import FileSystems
from tfx.components.util import examples_utils
from tfx.proto import example_gen_pb2
from tfx.types import Artifact, artifact_utils


def mark_as_parquet(examples: Artifact, splits: Sequence[str]) -> None:
    """Set the properties by which stock TFX components know how to read the artifact."""
    examples.split_names = artifact_utils.encode_split_names(list(splits))
    examples_utils.set_payload_format(examples, example_gen_pb2.FORMAT_PARQUET)
    examples_utils.set_file_format(examples, "FILE_FORMAT_PARQUET")


def split_names(examples: Artifact) -> list[str]:
    return json.loads(examples.split_names)


def split_folder(examples: Artifact, split: str) -> str:
    return posixpath.join(examples.uri, f"Split-{split}")


def parquet_files(folder: str) -> list[str]:
    (found,) = FileSystems.match([posixpath.join(folder, "*.parquet")])
    return sorted(file.path for file in found.metadata_list)


def split_files(examples: Artifact, split: str) -> list[str]:
    """In row order. Empty if the artifact lacks the split."""
    return parquet_files(split_folder(examples, split))


def read_batches(
    files: Iterable[str], columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """The files' rows, in order, a row group at a time."""
    for path in files:
        with FileSystems.open(path) as file:
            parquet = pq.ParquetFile(file)
            for group in range(parquet.num_row_groups):
                yield from parquet.read_row_group(group, columns).combine_chunks().to_batches()


def write_batch(batch: pa.RecordBatch | pa.Table, folder: str, name: str) -> None:
    """Write `folder/name.parquet`. A retried bundle writes the same file again."""
    with FileSystems.create(posixpath.join(folder, f"{name}.parquet")) as file:
        pq.write_table(pa.table(batch), file, compression="lz4", write_statistics=False)


class ReadBatches(beam.PTransform):
    """Emits Arrow record batches. Each file is small, so a file is the unit of work."""

    def __init__(self, files: Sequence[str], columns: Sequence[str] | None = None) -> None:
        super().__init__()
        self._files, self._columns = list(files), columns and list(columns)

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        columns = self._columns
        return (
            pipeline
            | "Files" >> beam.Create(self._files)
            | "Read" >> beam.FlatMap(lambda path: read_batches([path], columns))
        )
