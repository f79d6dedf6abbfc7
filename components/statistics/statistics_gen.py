"""StatisticsGen: TFDV's statistics of label, length and empty texts. Raw text is not read."""

from collections.abc import Iterable
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_metadata.proto.v0.statistics_pb2 import DatasetFeatureStatisticsList
from tfx.types import artifact_utils
from tfx.types.standard_artifacts import Examples, ExampleStatistics
from tfx_bsl.arrow.array_util import ToSingletonListArray

from reviewflow.components.base import Component, Executor, Made
from reviewflow.examples.files import read_batches, split_files, split_folder, split_names
from reviewflow.features import EMPTY, LABEL, LENGTH, UNLABELLED
from reviewflow.storage import locate, write_file
from reviewflow.tasks.tags import SEPARATOR

STATISTICS_FILE = "FeatureStats.pb"
OPTIONS = tfdv.StatsOptions(num_rank_histogram_buckets=100_000)


def as_features(columns: dict[str, pa.Array]) -> pa.RecordBatch:
    """Columns in the list form that TFDV reads; a null is a missing feature."""
    return pa.record_batch({name: ToSingletonListArray(array) for name, array in columns.items()})


def as_tags(labels: pa.Array) -> pa.Array:
    """As a feature with a value for each tag, or for the one class."""
    return pc.split_pattern(pc.if_else(pc.equal(labels, ""), None, labels), SEPARATOR)


def _features(path: str) -> Iterable[pa.RecordBatch]:
    # An empty text has no length, so TFDV's presence checks can bound their share.
    for rows in read_batches([path], [LABEL, LENGTH, EMPTY]):
        lengths = pc.if_else(pc.equal(rows[EMPTY], 1), None, rows[LENGTH])
        yield as_features({LENGTH: lengths}).append_column(LABEL, as_tags(rows[LABEL]))


class _Statistics(beam.CombineFn):
    """TFDV's generators in one combiner. Its own transform takes seconds a split to set up."""

    def setup(self) -> None:
        self._generators = stats_impl.get_generators(OPTIONS, in_memory=True)
        for generator in self._generators:
            generator.setup()

    def create_accumulator(self) -> list[Any]:
        return [generator.create_accumulator() for generator in self._generators]

    def add_input(self, partial: list[Any], rows: pa.RecordBatch) -> list[Any]:
        return [g.add_input(part, rows) for g, part in zip(self._generators, partial, strict=True)]

    def merge_accumulators(self, partials: Iterable[list[Any]]) -> list[Any]:
        parts = zip(*partials, strict=True)
        return [g.merge_accumulators(p) for g, p in zip(self._generators, parts, strict=True)]

    def extract_output(self, partial: list[Any]) -> DatasetFeatureStatisticsList:
        return stats_impl.extract_statistics_output(partial, self._generators)


def _write(folder: str, statistics: DatasetFeatureStatisticsList) -> None:
    write_file(locate(folder) / STATISTICS_FILE, statistics.SerializeToString())


class StatisticsGen(Component):
    @staticmethod
    def execute(
        executor: Executor, examples: Examples, statistics: Made[ExampleStatistics]
    ) -> None:
        splits = [split for split in split_names(examples) if split != UNLABELLED]
        statistics.split_names = artifact_utils.encode_split_names(splits)
        statistics.span = examples.span
        files = [
            (split_folder(statistics.uri, split), path)
            for split in splits
            for path in split_files(examples.uri, split)
        ]
        with executor.beam_pipeline() as pipeline:
            _ = (
                pipeline
                | beam.Create(files)
                | beam.FlatMapTuple(lambda folder, path: ((folder, f) for f in _features(path)))
                | beam.CombinePerKey(_Statistics())
                | beam.MapTuple(_write)
            )
