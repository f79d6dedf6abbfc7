"""Settles a run's classes and splits, and stops on data that can't train, before TFX loads."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from reviewflow.corpus.labels import unify_labels
from reviewflow.corpus.strays import describe_strays, require_classes
from reviewflow.errors import DataError
from reviewflow.examples.assignment import (
    Assignment,
    ExampleSources,
    Split,
    StagedSpan,
    assign_splits,
)
from reviewflow.features import CORRECTIONS_SPAN, GATE, KEY, TRAIN, VALIDATION
from reviewflow.gate.rows import MIN_GATE_ROWS, LiveRecord
from reviewflow.pipeline.intake.columns import settle_columns
from reviewflow.settings.schema import Settings
from reviewflow.storage import Location
from reviewflow.store.records import Run, Span
from reviewflow.store.versions import Version
from reviewflow.tasks.tags import count_tags
from reviewflow.terminal import some_of
from reviewflow.workspace import Workspace

# Gives the place from which a folder of the workspace is to be read.
Place = Callable[[Path], Location]


def staged_span(workspace: Workspace, span: Span, place: Place) -> StagedSpan:
    folder = str(place(workspace.spans / str(span.staged)))
    return StagedSpan(name=span.name, folder=folder, mistakes=span.mistakes)


def example_sources(
    workspace: Workspace, run: Run, settings: Settings, place: Place = Path
) -> ExampleSources:
    return ExampleSources(
        spans=[staged_span(workspace, span, place) for span in run.spans_that_are("used")],
        eval_span=staged_span(workspace, run.eval_span, place) if run.eval_span else None,
        unlabelled=staged_span(workspace, run.unlabelled, place) if run.unlabelled else None,
        spellings=run.spellings,
        tagged=settings.labels.kind == "multiple",
        validation_share=settings.training.validation_share,
    )


def prepare(workspace: Workspace, run: Run, settings: Settings, live: Version | None) -> None:
    """Fill in the run's classes, splits and notes. Raises DataError or SettingsError."""
    used = run.spans_that_are("used")
    written = sum((Counter(span.summary.labels) for span in used if span.summary), Counter())
    live_classes = _lasting_classes(live, written) if live else []
    run.spellings = unify_labels(written, live_classes)
    totals: Counter[str] = Counter()
    for spelling, count in written.items():
        totals[run.spellings[spelling]] += count
    strays = require_classes(totals, [*live_classes, *settings.labels.map.values()])
    if run.eval_span and run.eval_span.summary:
        known = [*totals, *live_classes]
        run.spellings = unify_labels(run.eval_span.summary.labels, known) | run.spellings
    run.spellings = {label: name for label, name in run.spellings.items() if name not in strays}

    assignment = assign_splits(example_sources(workspace, run, settings))
    splits = {TRAIN: Split.TRAIN, VALIDATION: Split.VALIDATION, GATE: Split.GATE}
    counts = {name: assignment.counts(split) for name, split in splits.items()}
    run.splits = {name: dict(count_tags(rows)) for name, rows in counts.items()}
    run.split_sizes = {name: rows.total() for name, rows in counts.items()}
    run.crossed = assignment.crossed
    _require_rows(run, assignment)
    if settings.training.warm_start and run.crossed and live and live.evaluation:
        known = LiveRecord.read(live.evaluation).learned.rows[KEY]
        run.warm_folds = bool(np.isin(assignment.keys[assignment.judged], known).mean() < 0.5)

    kept = settle_columns(workspace, run, live, live_classes)
    run.notes += describe_strays(strays, totals, tagged=run.kind == "multiple")
    run.notes += _notes(run, assignment, kept)


def _lasting_classes(live: Version, written: Counter[str]) -> list[str]:
    """A rare class keeps its column while the data has it. A misspelt one does not."""
    slips = {name for name, twin in live.stray_classes.items() if twin or name not in written}
    return [name for name in live.classes if name not in slips]


def _require_rows(run: Run, assignment: Assignment) -> None:
    train, gate = run.splits[TRAIN], run.splits[GATE]
    sizes = [run.rows_in(split) for split in (TRAIN, VALIDATION, GATE)]
    found = "{:,} to train on, {:,} to validate and {:,} for the gate".format(*sizes)
    if assignment.near_copies:
        found += f" (near copies of another text count once, and {assignment.near_copies:,} are)"
    grouped = run.settings.split.group
    more = f"Add more values of {grouped}" if grouped else "Add more distinct texts"
    if len(train) < 2:
        raise DataError(f"Too few rows: the split gives {found}. {more}.")
    if sizes[2] < MIN_GATE_ROWS or len(gate) < 2:
        advice = f"{more}, or give it rows of its own with --eval."
        if run.eval_span:
            advice = "Add rows to --eval."
        if run.eval_span and assignment.seen_in_training:
            advice = (
                f"{assignment.seen_in_training:,} rows of --eval are also in the training data, "
                "so they can't judge the model."
            )
        raise DataError(
            f"Too few rows: the split gives {found}, which needs {MIN_GATE_ROWS} or more, of at "
            f"least two classes. {advice}"
        )


def _notes(run: Run, assignment: Assignment, kept: list[str]) -> list[str]:
    notes = []
    for span in [*run.spans_that_are("used"), *filter(None, [run.eval_span, run.unlabelled])]:
        if span.summary:
            notes += span.summary.notes
            notes += [
                f"Skipped {skip.count:,} rows ({skip.reason}), first {skip.file}, row {skip.row}."
                for skip in span.summary.skips
            ]
        if span.mistakes and span.name != CORRECTIONS_SPAN:
            notes.append(
                f"{span.name} seems to hold the live model's mistakes. It is trained on, but not "
                "judged on, since any other model would look good there."
            )
    if assignment.near_copies:
        notes.append(
            f"{assignment.near_copies:,} texts are near copies of another. They are trained on, "
            "and each set of them is held out together and judged once."
        )
    if assignment.superseded:
        notes.append(f"{assignment.superseded:,} rows gave way to the same text in a newer span.")
    if assignment.seen_in_training:
        count = assignment.seen_in_training
        notes.append(f"{count:,} rows were left out of the gate, as their text is trained on.")
    trained, judged = set(run.splits[TRAIN]) | set(run.splits[VALIDATION]), set(run.splits[GATE])
    remarks = {
        "Too rare to split, so trained on but not judged": trained - judged,
        "Only among the gate's rows, so counted as mistakes": judged - trained,
        "New classes, appended to the live model's": trained - set(kept) if kept else set(),
    }
    notes += [f"{what}: {some_of(c)}." for what, c in remarks.items() if c]
    if len(kept) == 2 and len(run.classes) > 2 and run.kind != "multiple":
        notes.append("With more than two classes, the model has no `regress` signature.")
    return list(dict.fromkeys(notes))
