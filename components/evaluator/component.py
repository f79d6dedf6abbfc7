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
from reviewflow.gate.hearing import Hearing, Live
from reviewflow.gate.rows import LiveRecord
from reviewflow.gate.settings import GateContext, GateSettings
from reviewflow.gate.slices import slice_columns
from reviewflow.gate.verdict import (
    CORRECTED,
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

        live = _live(baseline_model, baseline_record) if baseline_model else None
        if baseline_model and not live:
            faults.append("reviewflow did not make the live model, so the two can't be compared.")
        live_export = export_of(baseline_model) if baseline_model and live else None
        card, crossed = ModelCard.read(export_of(model)), CrossedAnswers.read(locate(model_run.uri))
        assert card

        files = split_files(examples.uri, TRAIN) + split_files(examples.uri, VALIDATION)
        # Only small data is cross-scored, so only its texts are read whole.
        fitted = _frame(files, None if crossed else [KEY, LABEL, GROUP, SKETCH, JUDGED])
        hearing = Hearing(card, fitted, crossed, live, context)
        judged = _judged(split_files(examples.uri, GATE), fitted if crossed else None)
        mistakes = _of_spans(files, context.mistake_spans) if context.mistake_spans else None
        questions = hearing.questions(judged, mistakes)
        answered = _score(executor, questions, export_of(model), live_export, folder, card)
        models = [analysis.CANDIDATE, analysis.BASELINE][: 1 + bool(live)]
        slices = [analysis.read_slices(evaluation.uri, name) for name in models]
        verdict = hearing.verdict(answered, slices, faults, gate)

        rows = answered[0].drop(columns=[LIVE_TEXT, LIVE_PROBABILITIES], errors="ignore")
        write_file(folder / SCORES_FILE, rows.to_parquet(index=False))
        write_file(folder / TRAINED_FILE, hearing.learned.rows.to_parquet(index=False))
        write_file(folder / VERDICT_FILE, verdict.model_dump_json().encode())
        record_blessing(blessing, model, verdict.blessed)


def _live(model: Model, record: ModelEvaluation | None) -> Live | None:
    card = ModelCard.read(export_of(model))
    if not (card and record):
        return Live(card) if card else None
    return Live(card, LiveRecord.read(locate(record.uri)), Verdict.read(locate(record.uri)))


def _judged(held_out: list[str], crossed: pd.DataFrame | None) -> pd.DataFrame:
    """Beside --eval rows, the cross-scored ones are only further evidence."""
    parts = [_frame(held_out).assign(**{CURRENT: True})] if held_out else []
    if crossed is not None:
        parts.append(crossed.assign(**{CURRENT: not held_out}))
    return pd.concat([part[part[JUDGED]] for part in parts])


def _of_spans(files: list[str], spans: list[str]) -> pd.DataFrame:
    wanted = pa.array(spans)
    return _as_frame(batch.filter(pc.is_in(batch[SPAN], wanted)) for batch in read_batches(files))


def _score(
    executor: Executor,
    parts: list[pd.DataFrame],
    candidate: Location,
    live: Location | None,
    evaluation: Location,
    card: ModelCard,
) -> list[pd.DataFrame]:
    """Each part with the models' answers. TFMA writes the current rows' metrics to `evaluation`."""
    same = [part.reindex(columns=parts[0].columns) for part in parts if len(part)]
    flags = [name for name in (REFERENCE, CORRECTED) if name in parts[0]]
    rows = pd.concat([part.assign(**part[flags].eq(True)) for part in same], ignore_index=True)
    unscored, scored = (str(executor.scratch / name) for name in ("in", "out"))
    slices = slice_columns(rows)
    analysis.write_for_scoring(rows, slices, unscored)
    with executor.beam_pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create(parquet_files(unscored))
            | beam.ParDo(analysis.Score(candidate, live, scored, tagged=card.kind == "multiple"))
            | analysis.Analyse(list(slices), live is not None, str(evaluation))
        )
    rows = _frame(parquet_files(scored)).drop(columns=[analysis.BY + name for name in slices])
    return [rows[start:end] for start, end in pairwise(np.cumsum([0, *map(len, parts)]))]
