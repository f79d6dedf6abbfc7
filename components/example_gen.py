"""The ExampleGen component."""

from typing import ClassVar

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from reviewflow.components.base import Artifacts, BeamExecutor, Properties, only, with_outputs
from reviewflow.examples.assignment import ExampleSources, Split, assign_splits
from reviewflow.examples.files import (
    mark_as_parquet,
    read_batches,
    split_folder,
    write_batch,
)
from reviewflow.examples.staging import SPLIT_KEY
from reviewflow.features import GATE, LABEL, SPAN, TRAIN, UNLABELLED, VALIDATION

_NAMES = {
    Split.TRAIN: TRAIN,
    Split.VALIDATION: VALIDATION,
    Split.GATE: GATE,
    Split.UNLABELLED: UNLABELLED,
}


class Executor(BeamExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        sources = ExampleSources.model_validate_json(properties["sources"])
        assignment = assign_splits(sources)
        examples = only(outputs, "examples")
        names = {split: name for split, name in _NAMES.items() if split in assignment.splits}
        mark_as_parquet(examples, list(names.values()))
        examples.span = properties["span"]

        folders = {int(split): split_folder(examples.uri, name) for split, name in names.items()}
        work = [
            (number, span.name, str(path), splits)
            for number, (span, path, splits) in enumerate(assignment.by_file())
        ]
        with self.beam_pipeline() as pipeline:
            _ = pipeline | beam.Create(work) | beam.Map(_split_file, folders, sources.spellings)


def _split_file(
    work: tuple[int, str, str, np.ndarray], folders: dict[int, str], spellings: dict[str, str]
) -> None:
    number, span, path, splits = work
    rows = pa.Table.from_batches(read_batches([path])).drop_columns(SPLIT_KEY)
    written = pc.unique(rows[LABEL])
    classes = pa.array([spellings.get(label, label) for label in written.to_pylist()])
    labels = classes.take(pc.index_in(rows[LABEL], written))
    rows = rows.set_column(rows.column_names.index(LABEL), LABEL, labels)
    rows = rows.append_column(SPAN, pa.repeat(span, len(rows)))
    for split, folder in folders.items():
        if split in splits:
            write_batch(rows.filter(splits == split), folder, f"{number:06}")


class ExampleGenSpec(ComponentSpec):
    PARAMETERS: ClassVar = {
        "sources": ExecutionParameter(type=str),
        "span": ExecutionParameter(type=int),
        "code_version": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar[dict] = {}
    OUTPUTS: ClassVar = {"examples": ChannelParameter(type=standard_artifacts.Examples)}


class ExampleGen(BaseBeamComponent):
    """Merges staged spans into `train`, `validation` and `gate` splits, as Parquet.

    A staged folder is named by its content, so TFX's cache notices any change to the data.
    """

    SPEC_CLASS = ExampleGenSpec
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(self, sources: ExampleSources, span: int, code_version: str) -> None:
        super().__init__(
            with_outputs(
                ExampleGenSpec,
                sources=sources.model_dump_json(),
                span=span,
                code_version=code_version,
            )
        )
