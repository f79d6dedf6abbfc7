"""One pipeline run, from files to a verdict."""

from reviewflow.pipeline.runs.command import Runner
from reviewflow.pipeline.runs.request import Sources, open_request
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.pipeline.runs.stages import begin, execute, finish
from reviewflow.settings.schema import Settings
from reviewflow.store.locking import exclusive
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath


def run(
    data: Sources,
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    settings: Settings | None = None,
    eval_data: Sources = (),
    unlabelled: Sources = (),
    push: bool = True,
    tuning: bool = False,
    runner: Runner = "local",
) -> RunResult:
    """Train on `data` and, if the gate blesses the model, put it live.

    A refusal is a result, not an error. Raises InputError for bad data or settings, before TFX
    loads, and WorkspaceBusyError while another process has the workspace.
    """
    opened, request = open_request(
        data, workspace, settings, eval_data, unlabelled, push=push, tuning=tuning
    )
    with exclusive(opened) as history:
        begun = begin(history, request)
        if isinstance(begun, RunResult):
            return begun
        execute(history, begun, runner)
        return finish(history, begun)
