"""A run as steps, each in a process of its own and each safe to repeat."""

from typing import Final, Literal

from pydantic import BaseModel

from reviewflow.digests import code_version
from reviewflow.errors import InputError
from reviewflow.pipeline.runs import stages
from reviewflow.pipeline.runs.command import RunCommand
from reviewflow.pipeline.runs.results import RunResult, result_of
from reviewflow.storage import children
from reviewflow.store.artifacts import pipeline_root
from reviewflow.store.history import History
from reviewflow.store.locking import abandoned, exclusive
from reviewflow.store.records import Run
from reviewflow.store.retention import discard_artifact
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

# Those of `create_pipeline`, in an order in which they can run. Listing them needs no TFX.
COMPONENTS = (
    *("ExampleGen", "StatisticsGen", "SchemaGen", "ExampleValidator", "DriftValidator"),
    *("Transform", "Trainer", "Evaluator", "InfraValidator", "Pusher"),
)
FINISH = "finish"
_CONCLUDED: Final = ("pushed", "held", "refused")


class Begun(BaseModel):
    run: int | None = None
    steps: list[str] = []
    result: RunResult | None = None
    """In place of a run, when there is nothing to train."""


class StepResult(BaseModel):
    run: int
    step: str
    state: Literal["done", "already done", "not needed"]


def components_of(command: RunCommand) -> list[str]:
    """All that a run of it may need, for an orchestrator whose graph is fixed beforehand."""
    return [name for name in COMPONENTS if command.push or name != "Pusher"]


def begin_run(command: RunCommand) -> Begun:
    """Read the data and record a run. It supersedes any unfinished run of the same model."""
    workspace, request = command.open_stepwise()
    with exclusive(workspace) as history:
        run = stages.begin(history, request)
        if isinstance(run, RunResult):
            return Begun(result=run)
        return Begun(run=run.id, steps=[*_components(history, run), FINISH])


def run_step(name: str, run: int, *, workspace: StrPath = DEFAULT_WORKSPACE) -> StepResult:
    """Run one component. Raises InputError if it is out of turn or its run is out of date."""
    if name not in COMPONENTS:
        raise InputError(f"There is no step {name!r}. Choose: {', '.join(COMPONENTS)}, {FINISH}.")
    with exclusive(Workspace.open(workspace)) as history:
        record = _open(history, run)
        if name in record.seconds:
            return StepResult(run=run, step=name, state="already done")
        components = [] if record.outcome in _CONCLUDED else _components(history, record)
        if name not in components:
            return StepResult(run=run, step=name, state="not needed")
        _take_up(history, record, after=components[: components.index(name)])
        _discard_half_written(history, record, name)
        # Importers are no steps of their own: they take no time, so they go with the first.
        later = set(COMPONENTS) - {name}
        stages.execute(history, record, skip=later | set(record.seconds))
        return StepResult(run=run, step=name, state="done")


def finish_run(run: int, *, workspace: StrPath = DEFAULT_WORKSPACE) -> RunResult:
    """Record the verdict of a run whose components have ended, or give it again."""
    with exclusive(Workspace.open(workspace)) as history:
        record = _open(history, run)
        if record.outcome in _CONCLUDED:
            return result_of(history.workspace, record, record.outcome, record.reasons, record)
        _take_up(history, record, after=_components(history, record))
        return stages.finish(history, record)


def _components(history: History, run: Run) -> list[str]:
    from reviewflow.pipeline.runs.plan import plan_for

    plan = plan_for(history, run)
    wanted = {"DriftValidator": plan.drift, "Pusher": plan.release}
    return [name for name in COMPONENTS if wanted.get(name, True)]


def _open(history: History, number: int) -> Run:
    """The run, unless events have overtaken it before it reached a verdict."""
    run = history.run(number)
    if not run.stepwise:
        raise InputError(f"Run {number} was not opened by `reviewflow begin`, so it has no steps.")
    if run.outcome in _CONCLUDED or not (event := _overtaking_event(history, run)):
        return run
    ended = abandoned(run, history.releases(run.name))
    if ended.outcome == "pushed":
        history.save_run(ended)
        return ended
    if run.outcome == "running":
        history.save_run(ended.model_copy(update={"reasons": [f"{event}."]}))
    raise InputError(f"{event}, so run {number} can't go on. Begin a new run.")


def _overtaking_event(history: History, run: Run) -> str | None:
    newest = history.runs(run.name)[-1]
    if newest.id != run.id:
        return f"Run {newest.id} has superseded it"
    live = history.workspace.live_version(run.name)
    own = [release.version for release in history.releases(run.name) if release.run == run.id]
    if live != run.live_version and live not in own:
        return f"The live model has changed to version {live}"
    if code_version() != run.code_version:
        return "The installed reviewflow has changed"
    return None


def _take_up(history: History, run: Run, after: list[str]) -> None:
    # TFX would record a node without its inputs as failed, and then carry on.
    if missing := [name for name in after if name not in run.seconds]:
        raise InputError(f"Run {run.id} must first go through {', '.join(missing)}.")
    run.outcome, run.reasons, run.finished = "running", [], None
    history.save_run(run)


def _discard_half_written(history: History, run: Run, name: str) -> None:
    """TFX gives a retry the folders of the killed attempt, as that left them."""
    context = history.store.get_context_by_type_and_name("pipeline_run", run.pipeline_run_id)
    for execution in history.store.get_executions_by_context(context.id) if context else []:
        if execution.last_known_state not in (execution.COMPLETE, execution.CACHED):
            for key in children(pipeline_root(history.workspace, run.name) / name):
                if (folder := key / str(execution.id)).is_dir():
                    discard_artifact(history, folder)
