"""A pushed version, with what is known of where it came from."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from reviewflow.corpus.strays import stray_labels
from reviewflow.gate.verdict import Verdict
from reviewflow.model_card import ModelCard
from reviewflow.storage import Location
from reviewflow.store.history import History
from reviewflow.store.records import Run, Span
from reviewflow.store.releases import Release


@dataclass(frozen=True)
class Version:
    number: int
    export: Path
    classes: list[str]
    release: Release | None
    """None, like what follows, if it was put there by hand or its record is gone."""
    run: Run | None
    evaluation: Location | None

    @property
    def verdict(self) -> Verdict | None:
        return Verdict.read(self.evaluation) if self.evaluation else None

    @property
    def stray_classes(self) -> dict[str, str | None]:
        """Those that it learned from slips, as a model of format 1 or 2 could, with their twins."""
        if not self.run or self.run.format >= 3:
            return {}
        counts = sum(map(Counter, self.run.splits.values()), Counter[str]())
        return stray_labels(counts, self.run.settings.labels.map.values())


def load_version(history: History, name: str, number: int | None) -> Version | None:
    if number is None:
        return None
    export = history.workspace.export(name, number)
    card, release = ModelCard.read(export), Release.read(export)
    # A folder copied from another workspace names a run that is not ours.
    run = next(
        (r for r in history.runs(name) if release and r.pipeline_run_id == release.pipeline_run),
        None,
    )
    evaluation = history.outputs(run).evaluation if run else None
    return Version(number, export, card.classes if card else [], release, run, evaluation)


def live_version(history: History, name: str) -> Version | None:
    return load_version(history, name, history.workspace.live_version(name))


def spans_of(version: Version | None) -> list[Span]:
    """Those that it was trained on, as far as they are known."""
    return version.run.spans_that_are("used") if version and version.run else []


def new_release(history: History, run: Run, action: str, previous: int | None) -> Release:
    summary = next(span.summary for span in reversed(run.spans_that_are("used")) if span.summary)
    return Release.model_validate(
        {
            "name": run.name,
            "version": history.next_version(run.name),
            "action": action,
            "run": run.id,
            "pipeline_run": run.pipeline_run_id,
            "previous": previous,
            "text_column": summary.text_column,
            "settings": run.settings.model_dump(mode="json"),
        }
    )


def withdrawn_runs(releases: list[Release]) -> set[int]:
    """Runs whose model was rolled back, and not put live again since."""
    withdrawn: set[int] = set()
    for release in releases:
        withdrawn |= {release.withdrawn_run} if release.withdrawn_run else set()
        withdrawn.discard(release.run)
    return withdrawn
