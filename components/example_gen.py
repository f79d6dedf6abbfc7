"""The ExampleGen component."""

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tfx.types.standard_artifacts import Examples

from reviewflow.components.base import Component, Executor, Made
from reviewflow.examples.assignment import ExampleSources, Split, assign_splits
from reviewflow.examples.files import (
    mark_as_parquet,
    read_batches,
    split_folder,
    write_batch,
)
from reviewflow.examples.staging import SPLIT_KEY
from reviewflow.features import (
    GATE,
    LABEL,
    SPAN,
    TRAIN,
    UNLABELLED,
    VALIDATION,
)
from reviewflow.tasks.tags import respelt

_NAMES = {
    Split.TRAIN: TRAIN,
    Split.VALIDATION: VALIDATION,
    Split.GATE: GATE,
    Split.UNLABELLED: UNLABELLED,
}


class ExampleGen(Component):
    """Merges staged spans into `train`, `validation` and `gate` splits, as Parquet.

    A staged folder is named by its content, so TFX's cache notices any change to the data.
    """

    @staticmethod
    def execute(
        executor: Executor, sources: ExampleSources, span: int, examples: Made[Examples]
    ) -> None:
        assignment = assign_splits(sources)
        names = {split: name for split, name in _NAMES.items() if split in assignment.splits}
        mark_as_parquet(examples, list(names.values()))
        examples.span = span

        folders = {int(split): split_folder(examples.uri, name) for split, name in names.items()}
        work = [
            (number, staged.name, str(path), splits, gained)
            for number, (staged, path, splits, gained) in enumerate(assignment.by_file())
        ]
        with executor.beam_pipeline() as pipeline:
            _ = pipeline | beam.Create(work) | beam.Map(_split_file, folders, sources)


def _split_file(
    work: tuple[int, str, str, np.ndarray, dict[str, np.ndarray]],
    folders: dict[int, str],
    sources: ExampleSources,
) -> None:
    number, span, path, splits, gained = work
    rows = pa.Table.from_batches(read_batches([path])).drop_columns(SPLIT_KEY)
    written = pc.unique(rows[LABEL])
    classes = pa.array(
        [respelt(label, sources.spellings, sources.tagged) for label in written.to_pylist()]
    )
    labels = classes.take(pc.index_in(rows[LABEL], written))
    rows = rows.set_column(rows.column_names.index(LABEL), LABEL, labels)
    rows = rows.append_column(SPAN, pa.repeat(span, len(rows)))
    for name, values in gained.items():
        rows = rows.append_column(name, pa.array(values))
    for split, folder in folders.items():
        if split in splits:
            write_batch(rows.filter(splits == split), folder, f"{number:06}")
