"""The Evaluator component."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from tfx.types.standard_artifacts import (
    ExampleAnomalies,
    Examples,
    Model,
    ModelBlessing,
    ModelEvaluation,
    ModelRun,
)

from reviewflow.components.base import Component, Executor, Made, export_of
from reviewflow.components.blessing import record_blessing
from reviewflow.components.evaluator import analysis
from reviewflow.components.statistics.example_validator import blocking_anomalies
from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.examples.files import read_batches, split_files
from reviewflow.features import (
    GATE,
    GROUP,
    JUDGED,
    KEY,
    LABEL,
    LIVE_TEXT,
    SKETCH,
    SPAN,
    TRAIN,
    VALIDATION,
)
from reviewflow.gate.baseline import Baseline, Learning
from reviewflow.gate.export_check import easy_rows, export_faults
from reviewflow.gate.judge import judge
from reviewflow.gate.learned import Learned
from reviewflow.gate.rows import LiveRecord, gate_rows, picked_rows
from reviewflow.gate.settings import GateContext, GateSettings
from reviewflow.gate.slices import slice_columns
from reviewflow.gate.verdict import (
    CURRENT,
    LIVE_PROBABILITIES,
    REFERENCE,
    SCORES_FILE,
    TRAINED_FILE,
    VERDICT_FILE,
    Verdict,
)
from reviewflow.model_card import ModelCard
from reviewflow.storage import Location, locate, parquet_files, write_file


def _frame(files: Sequence[str], columns: Sequence[str] | None = None) -> pd.DataFrame:
    return _as_frame(read_batches(files, columns))


def _as_frame(batches: Iterable[pa.RecordBatch]) -> pd.DataFrame:
    rows = pa.Table.from_batches(batches)
    # As a float, which pandas makes of integers beside a null, a group would lose digits.
    groups = rows[GROUP].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return rows.drop_columns(GROUP).to_pandas().assign(**{GROUP: groups})


class Evaluator(Component):
    """Scores the export on the gate's rows and blesses it or not.

    `baseline_record` is the `evaluation` that this component wrote for `baseline_model`.
    """

    @staticmethod
    def execute(
        executor: Executor,
        examples: Examples,
        model: Model,
        model_run: ModelRun,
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
        live, baseline, card = None, None, None
        if baseline_model and (card := ModelCard.read(export_of(baseline_model))):
            live = export_of(baseline_model)
            baseline = Baseline(
                classes=set(record.learned.classes if record else card.classes)
                - set(context.stray_classes),
                verdict=Verdict.read(locate(baseline_record.uri)) if baseline_record else None,
                shortfall=context.shortfall,
                vouched=context.vouched,
            )
        elif baseline_model:
            faults.append("reviewflow did not make the live model, so the two can't be compared.")

        fitted = split_files(examples.uri, TRAIN) + split_files(examples.uri, VALIDATION)
        crossed = CrossedAnswers.read(locate(model_run.uri))
        learned = Learned.of(_frame(fitted, [KEY, LABEL, GROUP, SKETCH, JUDGED]), crossed)
        own_card = ModelCard.read(export_of(model))
        assert own_card
        learning = Learning(learned.classes, own_card.classes)
        if record and context.warm_start:
            learned = learned.inheriting(record.learned, in_folds=context.warm_folds)

        judged = _judged(split_files(examples.uri, GATE), fitted if crossed else [])
        rows = gate_rows(judged, learned, record, context)
        if live and not record:
            rows = rows.assign(**{LIVE_PROBABILITIES: None})
        easy = easy_rows(rows, own_card.classes)
        picked = rows[:0]
        if record and context.mistake_spans:
            picked = picked_rows(_picked(fitted, context), record, len(own_card.classes))
        rows, easy, picked = _score(executor, [rows, easy, picked], model, live, folder)
        if card and len(picked):
            answers = pd.DataFrame(list(picked[LIVE_PROBABILITIES]), columns=card.classes)
            ordered = answers.reindex(columns=own_card.classes, fill_value=0).to_numpy("f4")
            learned = learned.answering(picked[KEY], ordered)
        verdict = judge(
            rows,
            analysis.read_scores(evaluation.uri),
            gate,
            learned=learning,
            faults=faults,
            baseline=baseline,
            live=analysis.read_scores(evaluation.uri, analysis.BASELINE) if live else None,
        )
        verdict.checks += export_faults(easy)
        rows = rows.drop(columns=[LIVE_TEXT, LIVE_PROBABILITIES], errors="ignore")
        write_file(folder / SCORES_FILE, rows.to_parquet(index=False))
        write_file(folder / TRAINED_FILE, learned.rows.to_parquet(index=False))
        write_file(folder / VERDICT_FILE, verdict.model_dump_json().encode())
        record_blessing(blessing, model, verdict.blessed)


def _judged(held_out: list[str], crossed: list[str]) -> pd.DataFrame:
    """Beside --eval rows, the cross-scored ones are only further evidence."""
    parts = [
        _frame(files).assign(**{CURRENT: current})
        for files, current in ((held_out, True), (crossed, not held_out))
        if files
    ]
    return pd.concat([part[part[JUDGED]] for part in parts])


def _picked(files: list[str], context: GateContext) -> pd.DataFrame:
    batches = (
        batch.filter(pc.is_in(batch[SPAN], pa.array(context.mistake_spans)))
        for batch in read_batches(files)
    )
    rows = _as_frame(batches)
    return rows[~rows[JUDGED]]


def _score(
    executor: Executor,
    parts: list[pd.DataFrame],
    candidate: Model,
    live: Location | None,
    evaluation: Location,
) -> list[pd.DataFrame]:
    """Each part with the models' answers. TFMA writes the current rows' metrics to `evaluation`."""
    same = [part.reindex(columns=parts[0].columns) for part in parts if len(part)]
    rows = pd.concat(
        [part.assign(**{REFERENCE: part[REFERENCE].eq(True)}) for part in same], ignore_index=True
    )
    unscored, scored = (str(executor.scratch / name) for name in ("in", "out"))
    slices = slice_columns(rows)
    analysis.write_for_scoring(rows, slices, unscored)
    with executor.beam_pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(parquet_files(unscored))
            | beam.ParDo(analysis.Score(export_of(candidate), live, scored))
            | analysis.Analyse(list(slices), live is not None, str(evaluation))
        )
    rows = _frame(parquet_files(scored)).drop(columns=[analysis.BY + name for name in slices])
    return [rows[start:end] for start, end in pairwise(np.cumsum([0, *map(len, parts)]))]
