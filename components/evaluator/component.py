"""The Evaluator component."""

from collections.abc import Sequence

import apache_beam as beam
import pandas as pd
import pyarrow as pa
from tfx.types.standard_artifacts import (
    ExampleAnomalies,
    Examples,
    Model,
    ModelBlessing,
    ModelEvaluation,
)

from reviewflow.components.base import Component, Executor, Made, export_of
from reviewflow.components.blessing import record_blessing
from reviewflow.components.evaluator import analysis
from reviewflow.components.statistics.example_validator import blocking_anomalies
from reviewflow.examples.files import read_batches, split_files
from reviewflow.features import GATE, KEY, LABEL, TRAIN, VALIDATION
from reviewflow.gate.baseline import Baseline
from reviewflow.gate.judge import judge
from reviewflow.gate.rows import LiveRecord, gate_rows
from reviewflow.gate.settings import GateContext, GateSettings
from reviewflow.gate.slices import slice_columns
from reviewflow.gate.verdict import SCORES_FILE, TRAINED_FILE, VERDICT_FILE, Verdict
from reviewflow.model_card import ModelCard
from reviewflow.storage import Location, locate, parquet_files, write_file


def _frame(files: Sequence[str], columns: Sequence[str] | None = None) -> pd.DataFrame:
    return pa.Table.from_batches(read_batches(files, columns)).to_pandas()


class Evaluator(Component):
    """Scores the export on the gate's rows and blesses it or not.

    `baseline_record` is the `evaluation` that this component wrote for `baseline_model`.
    """

    @staticmethod
    def execute(
        executor: Executor,
        examples: Examples,
        model: Model,
        anomalies: ExampleAnomalies | None,
        baseline_model: Model | None,
        baseline_record: ModelEvaluation | None,
        gate: GateSettings,
        context: GateContext,
        evaluation: Made[ModelEvaluation],
        blessing: Made[ModelBlessing],
    ) -> None:
        folder = locate(evaluation.uri)
        faults = blocking_anomalies(anomalies) if anomalies else []

        record = LiveRecord.read(locate(baseline_record.uri)) if baseline_record else None
        live, baseline = None, None
        if baseline_model and (card := ModelCard.read(export_of(baseline_model))):
            live = export_of(baseline_model)
            baseline = Baseline(
                classes=set(record.trained[LABEL].dropna()) if record else card.classes,
                verdict=Verdict.read(locate(baseline_record.uri)) if baseline_record else None,
                shortfall=context.shortfall,
                vouched=context.vouched,
            )
        elif baseline_model:
            faults.append("reviewflow did not make the live model, so the two can't be compared.")

        fitted = split_files(examples.uri, TRAIN) + split_files(examples.uri, VALIDATION)
        trained = _frame(fitted, [KEY, LABEL]).drop_duplicates()
        learned = set(trained[LABEL])
        if record and context.warm_start:
            # The weights have also seen whatever the live model's had.
            inherited = record.trained[~record.trained[KEY].isin(trained[KEY])]
            trained = pd.concat([trained, inherited.assign(**{LABEL: None})])

        rows = gate_rows(
            _frame(split_files(examples.uri, GATE)), trained, record, context.changed_spans
        )
        rows = _score(executor, rows, export_of(model), live, folder)
        verdict = judge(
            rows,
            analysis.read_scores(evaluation.uri),
            gate,
            learned=learned,
            faults=faults,
            baseline=baseline,
            live=analysis.read_scores(evaluation.uri, analysis.BASELINE) if live else None,
        )
        write_file(folder / SCORES_FILE, rows.to_parquet(index=False))
        write_file(folder / TRAINED_FILE, trained.to_parquet(index=False))
        write_file(folder / VERDICT_FILE, verdict.model_dump_json().encode())
        record_blessing(blessing, model, verdict.blessed)


def _score(
    executor: Executor,
    rows: pd.DataFrame,
    candidate: Location,
    live: Location | None,
    evaluation: Location,
) -> pd.DataFrame:
    """`rows` with each model's answers. TFMA writes its metrics to `evaluation`."""
    unscored, scored = (str(executor.scratch / name) for name in ("in", "out"))
    slices = slice_columns(rows)
    analysis.write_for_scoring(rows, slices, unscored)
    with executor.beam_pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(parquet_files(unscored))
            | beam.ParDo(analysis.Score(candidate, live, scored))
            | analysis.Analyse(list(slices), live is not None, str(evaluation))
        )
    return _frame(parquet_files(scored)).drop(columns=[analysis.BY + name for name in slices])
