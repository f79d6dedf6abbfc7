"""The Evaluator component."""

import posixpath
from collections.abc import Sequence
from typing import ClassVar

import apache_beam as beam
import pandas as pd
import pyarrow as pa
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import Channel, ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from reviewflow.components.base import (
    Artifacts,
    BeamExecutor,
    Properties,
    export_of,
    only,
    optional,
    with_outputs,
)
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


class Executor(BeamExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        gate = GateSettings.model_validate_json(properties["gate"])
        context = GateContext.model_validate_json(properties["context"])
        examples, model = only(inputs, "examples"), only(inputs, "model")
        evaluation = locate(only(outputs, "evaluation").uri)
        anomalies = optional(inputs, "anomalies")
        faults = blocking_anomalies(anomalies) if anomalies else []

        live_model, kept = optional(inputs, "baseline_model"), optional(inputs, "baseline_record")
        record = LiveRecord.read(locate(kept.uri)) if kept else None
        live, baseline = None, None
        if live_model and (card := ModelCard.read(export_of(live_model))):
            live = export_of(live_model)
            baseline = Baseline(
                classes=set(record.trained[LABEL].dropna()) if record else card.classes,
                verdict=Verdict.read(locate(kept.uri)) if kept else None,
                shortfall=context.shortfall,
                vouched=context.vouched,
            )
        elif live_model:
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
        rows = self._score(rows, export_of(model), live, evaluation)
        verdict = judge(
            rows,
            analysis.read_scores(str(evaluation)),
            gate,
            learned=learned,
            faults=faults,
            baseline=baseline,
            live=analysis.read_scores(str(evaluation), analysis.BASELINE) if live else None,
        )
        write_file(evaluation / SCORES_FILE, rows.to_parquet(index=False))
        write_file(evaluation / TRAINED_FILE, trained.to_parquet(index=False))
        write_file(evaluation / VERDICT_FILE, verdict.model_dump_json().encode())
        record_blessing(only(outputs, "blessing"), model, verdict.blessed)

    def _score(
        self, rows: pd.DataFrame, candidate: Location, live: Location | None, evaluation: Location
    ) -> pd.DataFrame:
        """`rows` with each model's answers. TFMA writes its metrics to `evaluation`."""
        unscored, scored = (posixpath.join(self._get_tmp_dir(), name) for name in ("in", "out"))
        slices = slice_columns(rows)
        analysis.write_for_scoring(rows, slices, unscored)
        with self.beam_pipeline() as pipeline:
            _ = (
                pipeline
                | beam.Create(parquet_files(unscored))
                | beam.ParDo(analysis.Score(candidate, live, scored))
                | analysis.Analyse(list(slices), live is not None, str(evaluation))
            )
        return _frame(parquet_files(scored)).drop(columns=[analysis.BY + name for name in slices])


class EvaluatorSpec(ComponentSpec):
    PARAMETERS: ClassVar = {
        "gate": ExecutionParameter(type=str),
        "context": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "model": ChannelParameter(type=standard_artifacts.Model),
        "anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies, optional=True),
        "baseline_model": ChannelParameter(type=standard_artifacts.Model, optional=True),
        "baseline_record": ChannelParameter(type=standard_artifacts.ModelEvaluation, optional=True),
    }
    OUTPUTS: ClassVar = {
        "evaluation": ChannelParameter(type=standard_artifacts.ModelEvaluation),
        "blessing": ChannelParameter(type=standard_artifacts.ModelBlessing),
    }


class Evaluator(BaseBeamComponent):
    """Scores the export on the gate's rows and blesses it or not.

    `baseline_record` is the `evaluation` that this component wrote for `baseline_model`.
    """

    SPEC_CLASS = EvaluatorSpec
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: Channel,
        model: Channel,
        gate: GateSettings,
        *,
        anomalies: Channel | None = None,
        baseline_model: Channel | None = None,
        baseline_record: Channel | None = None,
        context: GateContext | None = None,
    ) -> None:
        super().__init__(
            with_outputs(
                EvaluatorSpec,
                examples=examples,
                model=model,
                anomalies=anomalies,
                baseline_model=baseline_model,
                baseline_record=baseline_record,
                gate=gate.model_dump_json(),
                context=(context or GateContext()).model_dump_json(),
            )
        )
