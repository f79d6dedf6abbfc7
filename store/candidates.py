"""A run's model, for putting it live or trying it on traffic."""

from pathlib import Path

from reviewflow.errors import InputError
from reviewflow.serving.traffic.trials import Trials
from reviewflow.storage import Location
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.releases import Release


def servable_export(history: History, run: Run) -> Location:
    """Raises InputError unless the run's model is kept, and has proved that it serves."""
    outputs = history.outputs(run)
    if outputs.unfinished():
        raise InputError(f"Run {run.id} has no judged model. {' '.join(run.reasons)}")
    if fault := outputs.serving_fault:
        raise InputError(f"The model of run {run.id} can't go live. {fault}")
    if not (kept := kept_export(history, run)):
        raise InputError(f"The model of run {run.id} is no longer kept. Run it again.")
    return kept


def kept_export(history: History, run: Run) -> Location | None:
    """A version's or a canary's copy, which are on this disk, or else the Trainer's own."""
    workspace = history.workspace
    base, trials = workspace.serving / run.name, Trials(workspace, run.name)
    copies = [base / str(one.version) for one in history.releases(run.name) if one.run == run.id]
    if (trial := trials.newest()) and trial.pipeline_run == run.pipeline_run_id:
        copies.append(trials.export(trial))
    return next(filter(Path.is_dir, copies), None) or history.outputs(run).export


def is_live(history: History, run: Run) -> bool:
    number = history.workspace.live_version(run.name)
    live = Release.read(history.workspace.serving / run.name / str(number))
    return bool(live and live.pipeline_run == run.pipeline_run_id)


def held_run(history: History, name: str) -> Run | None:
    """The newest, if it is held and nothing has gone live since it began."""
    held = [run for run in history.runs(name) if run.outcome == "held"]
    waiting = held and held[-1].live_version == history.workspace.live_version(name)
    return held[-1] if waiting and history.outputs(held[-1]).export else None
