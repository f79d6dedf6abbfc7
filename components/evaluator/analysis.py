"""Scores exports on Beam, and has TFMA compute their metrics by slice."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow_model_analysis as tfma
from tensorflow_model_analysis.proto import config_pb2
from tensorflow_model_analysis.writers import EvalConfigWriter, MetricsPlotsAndValidationsWriter

from reviewflow.components.statistics.statistics_gen import as_features
from reviewflow.examples.files import read_batches, write_batch
from reviewflow.features import (
    CONFIDENT,
    FAMILIARITY,
    LABEL,
    LENGTH,
    LIVE_TEXT,
    PROBABILITIES,
    SCORE,
    TEXT,
)
from reviewflow.gate.answers import Answered
from reviewflow.gate.slices import LENGTH_BANDS, slice_title
from reviewflow.gate.verdict import (
    CURRENT,
    LIVE_PREDICTED,
    LIVE_PROBABILITIES,
    MARGIN,
    PREDICTED,
    RIVAL,
)
from reviewflow.model_card import ModelCard
from reviewflow.serving.classifier import Classifier
from reviewflow.storage import Location, on_disk
from reviewflow.tasks.decision import Decision
from reviewflow.tasks.scores import Slices, SliceScores

CANDIDATE, BASELINE = "candidate", "baseline"
# Columns that hold each row's slice, for TFMA alone.
BY = "by:"

_ANSWERS = {CANDIDATE: PREDICTED, BASELINE: LIVE_PREDICTED}
_WEIGHT = "weight"


class Score(beam.DoFn):
    """Adds each model's answers to a file of rows, through the export that will be served."""

    def __init__(
        self, candidate: Location, live: Location | None, folder: str, *, tagged: bool
    ) -> None:
        self._tagged = tagged
        self._exports, self._folder = {"": candidate, "live_": live}, folder

    def setup(self) -> None:
        self._models: dict[str, Classifier] = {}

    def teardown(self) -> None:
        for model in self._models.values():
            model.close()

    def process(self, path: str) -> Iterator[pa.RecordBatch]:
        rows = pa.Table.from_batches(read_batches([path]))
        for prefix, export in self._exports.items():
            if export:
                rows = self._answered(rows, prefix, export)
        write_batch(rows, self._folder, Path(path).stem)
        current = rows.filter(rows[CURRENT])
        yield from _weighted_cells(_right_or_wrong(current) if self._tagged else current)

    def _answered(self, rows: pa.Table, prefix: str, export: Location) -> pa.Table:
        """The export answers the rows that were not cross-scored, and is not loaded for none."""
        card, given = ModelCard.read(export), rows[prefix + PROBABILITIES].combine_chunks()
        assert card
        asked = given.is_null().to_numpy(zero_copy_only=False)
        probabilities = np.zeros((len(rows), len(card.classes)), np.float32)
        probabilities[~asked] = given.flatten().to_numpy().reshape(-1, len(card.classes))
        decision, familiarity = Decision.of(card), np.array(rows[prefix + FAMILIARITY], np.float32)
        predicted = decision.labels(probabilities)
        if asked.any():
            if prefix not in self._models:
                with on_disk(export) as local:
                    self._models[prefix] = Classifier(local)
            texts = pc.coalesce(rows[prefix + TEXT], rows[TEXT]).filter(asked)
            found = self._models[prefix].predict(texts.to_pylist())
            probabilities[asked], predicted[asked] = found.probabilities, found.answers
            familiarity[asked] = found.familiarity
        answers = Answered.of(card, probabilities, predicted, rows[LABEL].to_numpy())
        # A model of an earlier release has no familiarity, and doubts nothing.
        confident = decision.confident(probabilities, np.nan_to_num(familiarity))
        rows = rows.drop_columns([prefix + PROBABILITIES, prefix + FAMILIARITY])
        rows = rows.append_column(prefix + FAMILIARITY, pa.array(familiarity))
        rows = rows.append_column(prefix + CONFIDENT, pa.array(confident))
        rows = rows.append_column(prefix + PROBABILITIES, pa.array(list(probabilities)))
        for name in (PREDICTED, SCORE, MARGIN, RIVAL):
            rows = rows.append_column(prefix + name, pa.array(getattr(answers, name)))
        return rows


def _right_or_wrong(rows: pa.Table) -> pa.Table:
    """For tags, of which there are too many sets for TFMA to have a slice for each."""
    names = [name for name in (LABEL, *_ANSWERS.values()) if name in rows.column_names]
    verdicts = {
        name: pc.if_else(pc.equal(rows[name], rows[LABEL]), "right", "wrong") for name in names
    }
    return pa.table({name: verdicts.get(name, rows[name]) for name in rows.column_names})


def _weighted_cells(rows: pa.Table) -> Iterator[pa.RecordBatch]:
    """Rows that TFMA can't tell apart, as one weighted row: its cost is per row."""
    names = [n for n in rows.column_names if n in (LABEL, *_ANSWERS.values()) or n.startswith(BY)]
    cells = rows.group_by(names).aggregate([([], "count_all")])
    if cells:
        columns = {name: cells[name].combine_chunks() for name in names}
        weights = cells["count_all"].combine_chunks().cast(pa.float32())
        yield as_features(columns | {_WEIGHT: weights})


@beam.ptransform_fn
def Analyse(
    cells: beam.PCollection, slices: Sequence[str], with_baseline: bool, folder: str
) -> Any:
    """Writes TFMA's metrics and config to `folder`, as `tfma.load_eval_result` reads them."""
    config = _eval_config(slices, with_baseline)
    # The default writers add empty plots, attributions and validations, at a second's cost.
    writers = [
        MetricsPlotsAndValidationsWriter({"metrics": posixpath.join(folder, "metrics")}, config),
        EvalConfigWriter(folder, config),
    ]
    return cells | tfma.ExtractEvaluateAndWriteResults(
        eval_config=config, writers=writers, output_path=folder
    )


def _eval_config(slices: Sequence[str], with_baseline: bool) -> config_pb2.EvalConfig:
    """Accuracy by label is recall, and by answer it is precision."""
    models = [CANDIDATE, BASELINE] if with_baseline else [CANDIDATE]
    keys = [LABEL, *(_ANSWERS[model] for model in models), *(BY + name for name in slices)]
    return config_pb2.EvalConfig(
        model_specs=[
            config_pb2.ModelSpec(
                name=model,
                is_baseline=model == BASELINE,
                label_key=LABEL,
                prediction_key=_ANSWERS[model],
                example_weight_key=_WEIGHT,
            )
            for model in models
        ],
        metrics_specs=[
            config_pb2.MetricsSpec(
                metrics=[
                    config_pb2.MetricConfig(class_name="ExactMatch", config='"name": "accuracy"'),
                    config_pb2.MetricConfig(class_name="ExampleCount", config='"name": "rows"'),
                ],
                example_weights=config_pb2.ExampleWeightOptions(weighted=True),
            )
        ],
        slicing_specs=[config_pb2.SlicingSpec()]
        + [config_pb2.SlicingSpec(feature_keys=[key]) for key in keys],
    )


def read_slices(folder: str, model: str) -> Slices:
    """One model's accuracy by slice, from the metrics that TFMA wrote to `folder`."""
    found: Slices = defaultdict(dict)
    for metrics in tfma.load_metrics(folder):
        values = {
            entry.key.name: entry.value.double_value.value
            for entry in metrics.metric_keys_and_values
            if not entry.key.is_diff and (entry.key.model_name or CANDIDATE) == model
        }
        for key in metrics.slice_key.single_slice_keys:
            found[key.column][key.bytes_value.decode()] = SliceScores(
                rows=round(values["rows"]), accuracy=values["accuracy"]
            )
    slices = {}
    for column in sorted(name.removeprefix(BY) for name in found if name.startswith(BY)):
        values_found = found[BY + column]
        order = LENGTH_BANDS if column == LENGTH else sorted(values_found)
        slices[slice_title(column)] = {v: values_found[v] for v in order if v in values_found}
    return slices


def write_for_scoring(rows: pd.DataFrame, slices: dict[str, pd.Series], folder: str) -> None:
    table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
    # A column of nothing but nulls has no type of its own.
    scores = pa.list_(pa.float32())
    types = {LIVE_TEXT: table[TEXT].type, PROBABILITIES: scores, LIVE_PROBABILITIES: scores}
    table = table.cast(pa.schema([(f.name, types.get(f.name, f.type)) for f in table.schema]))
    for name, values in slices.items():
        table = table.append_column(BY + name, pa.array(values, pa.string()))
    rows_per_file = max(1, len(table) * (4 << 20) // table.nbytes)
    for number, start in enumerate(range(0, len(table), rows_per_file)):
        write_batch(table.slice(start, rows_per_file), folder, f"{number:06}")
