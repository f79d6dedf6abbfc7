"""Tries a model that is not live on a server's traffic."""

import math
from pathlib import Path
from typing import Any

from reviewflow.api.canary_status import CanaryStatus, canary_status
from reviewflow.errors import InputError
from reviewflow.model_card import ModelCard
from reviewflow.serving.traffic.trials import Ending, Limits, Trial, Trials
from reviewflow.storage import on_disk
from reviewflow.store.canaries import end_trial, start_trial
from reviewflow.store.candidates import held_run, is_live, servable_export
from reviewflow.store.history import History
from reviewflow.store.locking import exclusive, require_writable
from reviewflow.store.records import Run
from reviewflow.store.releases import releasing, unused_version
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

DEFAULT_SHARE = 0.05
_HOW_TO_HOLD = "`reviewflow run DATA --no-push` trains one and holds it."
_KINDS = {"single": "one class", "multiple": "tags", "ordered": "a step of a scale"}


def canary(
    run: int | None = None,
    *,
    share: float | None = None,
    shadow: bool = False,
    stop: bool = False,
    timeout_seconds: float | None = None,
    max_errors: float | None = None,
    max_disagreement: float | None = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
) -> CanaryStatus | None:
    """Have a run's model answer `share` of the texts, by default 5%, or `shadow` the live one.

    Without `run`, it changes the running canary, or else starts the held model. With no arguments
    it only reports, and gives None if there has never been a canary. Running servers follow
    within seconds. All but starting one works during a run.
    """
    limits = {
        "timeout_seconds": timeout_seconds,
        "max_errors": max_errors,
        "max_disagreement": max_disagreement,
    }
    limits = {name: value for name, value in limits.items() if value is not None}
    wanted = run is not None or share is not None or shadow or bool(limits)
    _check(share, shadow, stop and wanted, limits)
    opened = Workspace.open(workspace)
    record = None if run is None else History(opened).run(run)
    if record and model not in (None, record.name):
        raise InputError(f"Run {run} trained the model {record.name!r}, not {model!r}.")
    name = record.name if record else opened.choose_model(model, to_change=wanted or stop)
    trials = Trials(opened, name)
    if model and not record:
        opened.export(name)  # raises if there is no such model
    changes: dict[str, Any] = {}
    if shadow or share:
        changes = {"share": share or 0.0, "shadow": shadow}
    if stop:
        require_writable(opened)
        with releasing(opened.serving / name):
            end_trial(trials, Ending(state="stopped"))
    elif wanted and not _change(trials, record, changes, limits):
        with exclusive(opened) as history:
            _start(history, trials, record, changes, Limits.model_validate(limits))
    return canary_status(trials)


def _check(share: float | None, shadow: bool, mixed: bool, limits: dict[str, Any]) -> None:
    if mixed:
        raise InputError("--stop takes no run, share or limit.")
    if shadow and share is not None:
        raise InputError("Give --share or --shadow, not both: a shadow answers no request.")
    if share is not None and not 0 < share <= 1:
        raise InputError(f"--share must be above 0 and at most 1, not {share:g}. 0.05 is 5%.")
    if not 0 < limits.get("timeout_seconds", 1) < math.inf:
        raise InputError("--timeout must be a number of seconds above 0.")
    for name in ("max_errors", "max_disagreement"):
        if not 0 <= limits.get(name, 0) <= 1:
            raise InputError(f"--{name.replace('_', '-')} must be from 0 to 1.")


def _change(
    trials: Trials, run: Run | None, changes: dict[str, Any], limits: dict[str, Any]
) -> bool:
    """False if the canary that is asked for is not running."""
    require_writable(trials.workspace)
    with releasing(trials.workspace.serving / trials.name):
        trial = trials.running()
        if not trial or (run and run.pipeline_run_id != trial.pipeline_run):
            return False
        limited = trial.limits.model_copy(update=limits)
        trials.save(trial.model_copy(update=changes | {"limits": limited}))
        return True


def _start(
    history: History, trials: Trials, run: Run | None, changes: dict[str, Any], limits: Limits
) -> None:
    workspace, name = history.workspace, trials.name
    if not (run := run or held_run(history, name)):
        raise InputError(f"No model is held. {_HOW_TO_HOLD}")
    with on_disk(servable_export(history, run)) as export, releasing(workspace.serving / name):
        if (live := workspace.live_version(name)) is None:
            raise InputError(
                f"Nothing is live to compare it with. Put it live with: reviewflow promote {run.id}"
            )
        if is_live(history, run):
            raise InputError(
                f"The model of run {run.id} is already live, as version {live}. A canary is a "
                f"model that is not: {_HOW_TO_HOLD}"
            )
        _require_same_calls(run, export, workspace.export(name))
        least = history.next_version(name)
        trial = Trial(
            run=run.id,
            pipeline_run=run.pipeline_run_id,
            version=unused_version(workspace.serving / name, least, run.pipeline_run_id),
            live_version=live,
            limits=limits,
            share=changes.get("share", DEFAULT_SHARE),
            shadow=changes.get("shadow", False),
        )
        start_trial(trials, trial, export)


def _require_same_calls(run: Run, export: Path, live_export: Path) -> None:
    """Clients send one kind of request and read one kind of answer, whichever model gives it."""
    own, live = ModelCard.read(export), ModelCard.read(live_export)
    assert own
    joined = [card.text_columns if card and card.text_columns[1:] else [] for card in (own, live)]
    if live is None:
        difference = "reviewflow did not make the live model"
    elif own.kind != live.kind and (live.kind, own.kind) != ("single", "ordered"):
        difference = (
            f"it answers with {_KINDS[own.kind]}, and the live one with {_KINDS[live.kind]}"
        )
    elif joined[0] != joined[1]:
        reads = [" and ".join(map(repr, columns)) or "one text" for columns in joined]
        difference = f"it reads {reads[0]}, and the live one reads {reads[1]}"
    else:
        return
    raise InputError(
        f"The model of run {run.id} can't take the live model's requests: {difference}. "
        f"Judge it with `reviewflow evaluate DATA --run {run.id}` instead."
    )
