"""One run's page, from its record and whichever of its artifacts are still kept."""

import json
from dataclasses import dataclass
from typing import Any

from reviewflow.gate.verdict import Verdict
from reviewflow.model_card import ModelCard
from reviewflow.reports import comparison
from reviewflow.reports.pages import write_page
from reviewflow.reports.training import read_training
from reviewflow.settings.schema import Settings
from reviewflow.settings.stored import dotted
from reviewflow.storage import Location
from reviewflow.store.drift import DriftReport
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.tasks.scores import METRIC_NAMES


@dataclass(frozen=True)
class Setting:
    key: str
    value: str
    is_default: bool
    live: str | None
    """The live model's value, where that differs."""


def write_run_page(history: History, run: Run) -> None:
    workspace = history.workspace
    outputs = history.outputs(run)
    export, record, drift = outputs.export, outputs.training_log, outputs.drift
    evaluation = outputs.evaluation
    kept = {"/".join(key): out.path for key, out in outputs.by_channel.items() if out.is_kept()}
    live = next((r for r in history.releases(run.name) if r.version == run.live_version), None)
    write_page(
        workspace.report(run.id),
        "run.html",
        run=run,
        live=live,
        set_aside=run.set_aside,
        card=ModelCard.read(export) if export else None,
        training=read_training(record) if record else None,
        drift=DriftReport.read(drift) if drift else None,
        settings=_settings(run.settings.model_dump(mode="json"), live.settings if live else {}),
        artifacts={key: str(path).removeprefix(f"{workspace.root}/") for key, path in kept.items()},
        **(_judged(run, evaluation, export) if evaluation else {"verdict": None}),
    )


def _judged(run: Run, evaluation: Location, export: Location | None) -> dict[str, Any]:
    # A run that trained nothing is spared these imports.
    from reviewflow.reports.answers import read_answers

    verdict, gate = Verdict.read(evaluation), run.settings.gate
    return {
        "verdict": verdict,
        "metrics": {
            m: n for m, n in METRIC_NAMES.items() if getattr(verdict.candidate, m) is not None
        },
        "headline": comparison.headline_metric(verdict.candidate),
        "headlines": comparison.headlines(verdict),
        "differences": comparison.differences(verdict, gate, run.metric),
        "slices": comparison.slices(verdict),
        "answers": read_answers(evaluation, export, run.task),
    }


def _settings(chosen: dict[str, Any], of_live: dict[str, Any]) -> list[Setting]:
    defaults, live = _flatten(Settings().model_dump(mode="json")), _flatten(of_live)
    return [
        Setting(
            key,
            value,
            value == defaults.get(key),
            None if live.get(key) == value else live.get(key),
        )
        for key, value in _flatten(chosen).items()
    ]


def _flatten(settings: dict[str, Any]) -> dict[str, str]:
    flat = dotted(settings)
    # Reports get passed around, and the value of a Beam option can be a credential.
    if options := flat.get("beam.options"):
        flat["beam.options"] = [flag.split("=")[0] for flag in options if flag.startswith("--")]
    return {k: "unset" if v is None else json.dumps(v, ensure_ascii=False) for k, v in flat.items()}
