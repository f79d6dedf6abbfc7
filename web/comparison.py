"""Two runs side by side: their scores, and how their data and settings differ."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewflow.gate.verdict import Verdict
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.tasks.scores import METRIC_NAMES, Scores, figure

Pair = tuple[str, str, str]
"""What is compared, and its value for each run."""


@dataclass(frozen=True)
class Comparison:
    run: Run
    against: Run
    verdict: Verdict | None
    """Of `run`. None once retention has removed it."""
    same_rows: bool
    """The gate of `run` scored both models. Otherwise each has the scores of its own gate."""
    figures: list[Pair]
    recalls: list[tuple[str, float, float]]
    """By class, with the largest differences first."""
    differences: list[Pair]


def compare(history: History, run_id: int, against_id: int) -> Comparison:
    run, against = history.run(run_id), history.run(against_id)
    verdict, other = _verdict(history, run), _verdict(history, against)
    rival = next((r.run for r in history.releases(run.name) if r.version == run.live_version), None)
    paired = verdict.live if verdict and rival == against.id else None
    ours = verdict.candidate if verdict else None
    theirs = paired or (other.candidate if other else None)
    recalls = [
        (name, one.recall, theirs.classes[name].recall)
        for name, one in (ours.classes.items() if ours else ())
        if theirs and name in theirs.classes and one.rows
    ]
    return Comparison(
        run,
        against,
        verdict,
        paired is not None,
        _side_by_side(_figures(run, ours), _figures(against, theirs)),
        sorted(recalls, key=lambda row: -abs(row[1] - row[2])),
        [row for row in _side_by_side(_inputs(run), _inputs(against)) if row[1] != row[2]],
    )


def _verdict(history: History, run: Run) -> Verdict | None:
    evaluation = history.outputs(run).evaluation
    return Verdict.read(evaluation) if evaluation else None


def _side_by_side(ours: dict[str, str], theirs: dict[str, str]) -> list[Pair]:
    return [(name, ours.get(name, "–"), theirs.get(name, "–")) for name in ours | theirs]


def _figures(run: Run, scores: Scores | None) -> dict[str, str]:
    if not scores:
        return {} if run.accuracy is None else {"accuracy": figure(run.accuracy)}
    figures = {
        name: figure(value, metric)
        for metric, name in METRIC_NAMES.items()
        if (value := getattr(scores, metric)) is not None
    }
    if scores.coverage is not None:
        figures["confident answers"] = figure(scores.coverage)
    return figures | {"rows judged": f"{scores.rows:,}"}


def _inputs(run: Run) -> dict[str, str]:
    files = {
        Path(path).name: digest[:8]
        for span in run.spans_that_are("used")
        for path, digest in span.files.items()
    }
    settings = _flattened(run.settings.model_dump(mode="json"))
    return {"Rows": f"{run.rows.kept:,}", **files, **settings, "Code": run.code_version}


def _flattened(sections: dict[str, Any]) -> dict[str, str]:
    return {
        f"{section}.{name}": json.dumps(value, ensure_ascii=False)
        for section, values in sections.items()
        if isinstance(values, dict)
        for name, value in values.items()
    }
