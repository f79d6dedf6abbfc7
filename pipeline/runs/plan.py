"""Everything that the TFX graph of one run is built from."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reviewflow.examples.assignment import ExampleSources, StagedSpan
from reviewflow.features import CORRECTIONS_SPAN
from reviewflow.gate.settings import GateContext
from reviewflow.models.recipe import Recipe
from reviewflow.pipeline.intake.preflight import example_sources, staged_span
from reviewflow.settings.fingerprints import named_files
from reviewflow.settings.schema import Settings
from reviewflow.settings.search_space import searched_files
from reviewflow.storage import Location
from reviewflow.store.artifacts import pipeline_root, shared
from reviewflow.store.history import History
from reviewflow.store.records import Run, Span
from reviewflow.store.releases import Release
from reviewflow.store.versions import Version, load_version, new_release, spans_of
from reviewflow.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    settings: Settings
    pipeline_root: str
    destination: Path
    sources: ExampleSources
    span: int
    recipe: Recipe
    tuning: bool
    drift: tuple[list[StagedSpan], list[StagedSpan]] | None
    """Earlier and newer spans."""
    live_export: Location | None
    live_evaluation: Location | None
    base_model: Location | None
    gate_context: GateContext
    release: Release | None
    """None to hold the model back."""


def plan_for(history: History, run: Run) -> Plan:
    """The plan of a run that has begun."""
    workspace, settings = history.workspace, run.settings
    live = load_version(history, run.name, run.live_version)
    for_workers = partial(shared, workspace)
    live_export = for_workers(live.export) if live else None
    base_model = live_export if settings.training.warm_start and live and live.run else None
    return Plan(
        settings=settings,
        pipeline_root=str(pipeline_root(workspace, run.name)),
        destination=workspace.serving / run.name,
        sources=example_sources(workspace, run, settings, for_workers),
        span=len(run.spans_that_are("used") + run.spans_that_are("outside_window")),
        recipe=Recipe(
            text=settings.text,
            model=settings.model,
            training=settings.training,
            task=run.task,
            metric=run.metric,
            abstain=settings.abstain,
            reading=run.reading,
            text_columns=tuple(settings.data.text),
            file_digests=(
                *named_files(settings.model),
                *(searched_files(settings) if run.tuning else ()),
            ),
        ),
        tuning=run.tuning,
        drift=_drift_sides(workspace, run, live),
        live_export=live_export,
        live_evaluation=live.evaluation if live else None,
        base_model=base_model,
        gate_context=_gate_context(run, live, warm_start=base_model is not None),
        release=new_release(history, run, "push", run.live_version) if run.push else None,
    )


def _drift_sides(
    workspace: Workspace, run: Run, live: Version | None
) -> tuple[list[StagedSpan], list[StagedSpan]] | None:
    """What is new since the live model against what it saw; at first, the newest span."""
    # Corrections are picked rows, and would always look like drift.
    used, known = (
        [span for span in spans if span.name != CORRECTIONS_SPAN]
        for spans in (run.spans_that_are("used"), spans_of(live))
    )
    seen = {span.digest for span in known}
    newer = [span for span in used if span.digest not in seen] if seen else used[-1:]
    earlier = [span for span in used if span not in newer] or known
    before, after = (
        [
            staged_span(workspace, span, partial(shared, workspace))
            for span in side
            if (workspace.spans / str(span.staged)).is_dir()
        ]
        for side in (earlier, newer)
    )
    return (before, after) if before and after else None


def _gate_context(run: Run, live: Version | None, warm_start: bool) -> GateContext:
    if not (live and live.run):
        return GateContext()
    seen = {span.digest for span in spans_of(live)}
    verdict = live.verdict
    # Shortfalls add up only within one metric, and a promotion by hand sets a new level.
    same_metric = live.run.metric == run.metric
    return GateContext(
        changed_spans=[
            span.name
            for span in [*spans_of(live), *filter(None, [live.run.eval_span])]
            if _was_changed(span, run)
        ],
        vouched=any(span.accepted and span.digest not in seen for span in run.spans),
        shortfall=verdict.shortfall if verdict and verdict.blessed and same_metric else 0.0,
        mistake_spans=[span.name for span in run.spans_that_are("used") if span.mistakes],
        stray_classes=sorted(live.stray_classes),
        other_columns=len(run.text_columns) != len(live.run.text_columns)
        or (
            run.text_columns != live.run.text_columns
            and any(span.other_columns for span in run.spans_that_are("used"))
        ),
        warm_start=warm_start,
        warm_folds=run.warm_folds,
    )


def _was_changed(old: Span, run: Run) -> bool:
    """Edited, or removed from a folder that this run reads. Merely not naming it is neither."""
    spans = [*run.spans, *filter(None, [run.eval_span])]
    if any(span.digest == old.digest for span in spans):
        return False
    if old.folder:
        return any(span.folder == old.folder for span in spans)
    files = {path: digest for span in spans for path, digest in span.files.items()}
    return any(files.get(path, digest) != digest for path, digest in old.files.items())
