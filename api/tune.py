"""A run with the Tuner before the Trainer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from reviewflow.api.run import AskedRun
from reviewflow.api.tables import Data, with_columns
from reviewflow.errors import InputError
from reviewflow.features import VALIDATION
from reviewflow.models.tuning.trials import RESULTS_FILE, TRIALS, Trial, best_of
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.settings.schema import Settings, with_overrides
from reviewflow.store.history import History
from reviewflow.tasks.scores import Metric
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


class TuneResult(RunResult):
    metric: Metric
    validation_rows: int = 0
    trials: list[Trial]
    """In the order in which they ran. Empty if the search's files are no longer kept."""
    best: dict[str, Any] | None
    """The winner's values, by dotted key."""
    saved: Path | None = None


def tune(
    data: Data,
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    settings: Settings | None = None,
    eval_data: Data = (),
    unlabelled: Data = (),
    push: bool = True,
    save: StrPath | None = None,
) -> TuneResult:
    """Search `settings.tune.space` on the validation rows, then train and gate the winner.

    Call it again after an interruption, and finished trials are not repeated. `save` names a new
    file for the winner's settings. Raises as `run` does.
    """
    settings = with_columns(settings, text, label)
    config = Path(save) if save else None
    if config and (config.exists() or not config.parent.is_dir()):
        fault = "it exists" if config.exists() else "there is no such folder"
        raise InputError(f"Cannot save the settings as {config}: {fault}. Name a new file.")

    asked = AskedRun.of(data, workspace, settings, eval_data, unlabelled, push=push, tuning=True)
    settings, result = asked.request.settings, asked.carry_out()
    trials = _trials(Workspace.open(workspace), result.run)
    best = best_of(trials).values if trials else None
    tuned = TuneResult(**dict(result), metric=settings.gate.metric, trials=trials, best=best)
    if result.run:
        record = History(Workspace.open(workspace)).run(result.run)
        tuned.metric, tuned.validation_rows = record.metric, record.rows_in(VALIDATION)
    if config and best:
        _save(with_overrides(settings, best), config)
        tuned.saved = config
    elif config:
        tuned.notes.append(f"{config} was not written, as there is no search to take it from.")
    return tuned


def _trials(workspace: Workspace, run_number: int | None) -> list[Trial]:
    history = History(workspace)
    folder = run_number and history.outputs(history.run(run_number)).trials
    return TRIALS.validate_json((folder / RESULTS_FILE).read_bytes()) if folder else []


def _save(settings: Settings, path: Path) -> None:
    chosen = settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    try:
        path.write_text(tomli_w.dumps(chosen), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot save the settings as {path}: {error.strerror}.") from None
