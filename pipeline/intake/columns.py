"""Settles a run's kind of label, and the order of its classes."""

from reviewflow.corpus.labels import unify_labels
from reviewflow.corpus.scale_finding import find_scale
from reviewflow.errors import SettingsError
from reviewflow.examples.staging import sample_staged
from reviewflow.features import LABEL, TEXT, TRAIN, VALIDATION
from reviewflow.store.records import Run
from reviewflow.store.versions import Version
from reviewflow.tasks.scales import is_bare_number, values_of
from reviewflow.workspace import Workspace

_SAMPLED_ROWS = 2_000


def settle_columns(
    workspace: Workspace, run: Run, live: Version | None, live_classes: list[str]
) -> list[str]:
    """Gives the classes that keep the live model's columns. Raises SettingsError."""
    settings, trained = run.settings, sorted({*run.splits[TRAIN], *run.splits[VALIDATION]})
    # A column never moves, unless no class at all is kept: that is another task.
    kept = live_classes if set(live_classes) & set(trained) else []
    added = [name for name in trained if name not in kept]
    was_scale = bool(kept and live and live.run and live.run.kind == "ordered")
    scale = _scale(workspace, run, [*kept, *added], expected=was_scale)
    if order := scale or _numbers([*kept, *added]):
        added.sort(key=order.__getitem__)
    run.classes, run.values = [*kept, *added], [scale[name] for name in (*kept, *added) if scale]
    run.kind = (
        "ordered" if scale else "multiple" if settings.labels.kind == "multiple" else "single"
    )

    for name in settings.gate.min_recall:
        _require_class(run, "gate.min_recall", name)
    if settings.abstain.other is not None:
        _require_class(run, "abstain.other", settings.abstain.other)
    if len(run.classes) == 2 and run.kind != "multiple":
        chosen = settings.labels.positive or run.classes[1]
        run.positive_label = unify_labels({chosen: 1}, run.classes)[chosen]
        _require_class(run, "labels.positive", run.positive_label)
    run.task.judged_by(settings.gate.metric)
    if settings.gate.max_error is not None and not scale:
        raise SettingsError("gate.max_error is for a scale. List its labels in labels.order.")
    return kept


def _scale(
    workspace: Workspace, run: Run, classes: list[str], *, expected: bool
) -> dict[str, float]:
    spans, gate = run.spans_that_are("used"), run.settings.gate

    def sample() -> tuple[list[str], list[str]]:
        folders = [workspace.spans / str(span.staged) for span in spans]
        rows = sample_staged(folders, [TEXT, LABEL], _SAMPLED_ROWS)
        return rows[TEXT].to_pylist(), [run.spellings.get(n, n) for n in rows[LABEL].to_pylist()]

    column = next((span.summary.label_column for span in spans if span.summary), None) or ""
    expected = expected or gate.metric == "mae" or gate.max_error is not None
    values = find_scale(classes, run.settings.labels, column, sample, expected=expected)
    return dict(zip(classes, values, strict=True)) if values else {}


def _numbers(classes: list[str]) -> dict[str, float]:
    """Even class ids read better with 2 before 10. Of two, the second is the positive one."""
    values = values_of(classes) if len(classes) > 2 and all(map(is_bare_number, classes)) else None
    return dict(zip(classes, values, strict=True)) if values else {}


def _require_class(run: Run, setting: str, name: str) -> None:
    if name not in run.classes:
        classes = ", ".join(map(repr, run.classes))
        raise SettingsError(f"{setting} names {name!r}, but the classes are {classes}.")
