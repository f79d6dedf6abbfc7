"""Transform: tf.Transform over whole Arrow batches, from Parquet to Parquet."""

import functools
import posixpath
from collections.abc import Iterator, Sequence

import apache_beam as beam
import numpy as np
import pyarrow as pa
import tensorflow as tf
import tensorflow_transform.beam as tft_beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.types import Artifact
from tfx.types.standard_artifacts import Examples, Schema, TransformGraph
from tfx_bsl.tfxio.tensor_adapter import TensorAdapterConfig

from reviewflow.components.base import Component, Executor, Made
from reviewflow.examples import files as parquet
from reviewflow.features import FOLD, GROUP, KEY, LABEL, TEXT, TYPICAL
from reviewflow.memory import reusing_memory
from reviewflow.models.pretrained.encoding.on_beam import encode_rows
from reviewflow.models.pretrained.features import subword_features
from reviewflow.models.recipe import FeatureRecipe
from reviewflow.models.registry import FAMILIES
from reviewflow.storage import locate
from reviewflow.transform.keys import INPUTS, ROW_NUMBERS, ROW_STRINGS, SPLIT, SPLITS
from reviewflow.transform.preprocessing import Features, preprocessing_fn

# A row's file and its place in it. It passes by the graph and names the output files, so that
# row order does not depend on which worker took which bundle.
_POSITION = "position"
_ROWS_PER_FILE = 2**32
_READ = [TEXT, LABEL, KEY, GROUP, FOLD, TYPICAL]

_SCHEMA = pa.schema(
    [(name, pa.large_list(pa.large_binary())) for name in ROW_STRINGS]
    + [(name, pa.large_list(pa.int64())) for name in (*ROW_NUMBERS, _POSITION)]
)
_TENSORS = TensorAdapterConfig(
    _SCHEMA,
    {name: schema_pb2.TensorRepresentation(dense_tensor={"column_name": name}) for name in INPUTS},
)


class Transform(Component):
    """Analyses the training rows, and writes each row's features, key and label.

    With pretrained encoders it also writes their vectors for the rows, and keeps a copy in the
    folder `encodings_cache` for the next run.
    """

    @staticmethod
    def execute(
        executor: Executor,
        examples: Examples,
        schema: Schema | None,
        recipe: FeatureRecipe,
        encodings_cache: str,
        transform_graph: Made[TransformGraph],
        transformed_examples: Made[Examples],
    ) -> None:
        family = FAMILIES[recipe.family].features()
        mapping = functools.partial(_features, recipe)
        present = parquet.split_names(examples)
        written = [split for split in family.TRANSFORMED_SPLITS if split in present]
        parquet.mark_as_parquet(transformed_examples, written)
        folders = {
            split: parquet.split_folder(transformed_examples.uri, split) for split in written
        }
        for folder in folders.values():
            tf.io.gfile.makedirs(folder)
        files = _files(examples, written)
        analysed = _files(examples, [s for s in family.ANALYSED_SPLITS if s in present])

        # Beside the output, where every worker can reach it.
        scratch = posixpath.join(transform_graph.uri, "scratch")
        with (
            reusing_memory(),
            executor.beam_pipeline() as pipeline,
            tft_beam.Context(temp_dir=scratch, passthrough_keys={_POSITION}),
        ):
            # Read twice: a runner would hold a shared read in memory until the analysis ends.
            transform_fn = (
                _read(pipeline, "ToAnalyse", analysed),
                _TENSORS,
            ) | tft_beam.AnalyzeDataset(functools.partial(preprocessing_fn, mapping=mapping))
            transform_fn | tft_beam.WriteTransformFn(transform_graph.uri)
            batches, _ = (
                (_read(pipeline, "ToTransform", files), _TENSORS),
                transform_fn,
            ) | tft_beam.TransformDataset(list(family.SERVING_ONLY), output_record_batches=True)
            batches | "Write" >> beam.Map(_write, [folders[split] for split, _ in files])
        tf.io.gfile.rmtree(scratch)
        if recipe.reading:
            with reusing_memory():
                cache = locate(encodings_cache)
                encode_rows(
                    transformed_examples.uri,
                    recipe.reading,
                    recipe.task,
                    cache,
                    executor.beam_pipeline,
                )


def _features(recipe: FeatureRecipe, inputs: dict[str, tf.Tensor]) -> Features:
    family = FAMILIES[recipe.family].features()
    features = family.features(inputs, text=recipe.text, task=recipe.task)
    return features | (subword_features(inputs[TEXT], recipe.reading) if recipe.reading else {})


def _files(examples: Artifact, splits: Sequence[str]) -> list[tuple[str, str]]:
    return [(split, path) for split in splits for path in parquet.split_files(examples.uri, split)]


def _read(pipeline: beam.Pipeline, name: str, files: list[tuple[str, str]]) -> beam.PCollection:
    return (
        pipeline
        | f"Files{name}" >> beam.Create([(number, *file) for number, file in enumerate(files)])
        | f"Read{name}" >> beam.FlatMap(_input_batches)
    )


def _input_batches(file: tuple[int, str, str]) -> Iterator[pa.RecordBatch]:
    number, split, path = file
    position = number * _ROWS_PER_FILE
    for batch in parquet.read_batches([path], _READ):
        if not (rows := batch.num_rows):
            continue
        columns = {
            **{name: batch[name] for name in _READ},
            SPLIT: pa.repeat(SPLITS.index(split), rows),
            _POSITION: pa.array(np.arange(position, position + rows)),
        }
        position += rows
        # tf.Transform takes every value as a list, here of one.
        offsets = np.arange(rows + 1)
        lists = [
            pa.LargeListArray.from_arrays(offsets, columns[field.name].cast(field.type.value_type))
            for field in _SCHEMA
        ]
        yield pa.RecordBatch.from_arrays(lists, schema=_SCHEMA)


def _write(transformed: tuple[pa.RecordBatch, dict], folders: list[str]) -> None:
    batch, _ = transformed
    number, row = divmod(batch[_POSITION][0][0].as_py(), _ROWS_PER_FILE)
    parquet.write_batch(batch.drop_columns(_POSITION), folders[number], f"{number:07}-{row:010}")
