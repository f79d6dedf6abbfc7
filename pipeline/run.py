"""One pipeline run, from files to a verdict."""

from collections.abc import Sequence
from pathlib import Path

from reviewflow.components.trainer.settings import check_family
from reviewflow.corpus.sources import resolve_sources
from reviewflow.pipeline.artifacts import reserve
from reviewflow.pipeline.database import require_reachable
from reviewflow.pipeline.locking import exclusive
from reviewflow.pipeline.results import RunResult
from reviewflow.pipeline.run_command import Runner
from reviewflow.pipeline.settings import Settings, load_settings
from reviewflow.pipeline.stages import Request, begin, execute, finish
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

Sources = StrPath | Sequence[StrPath]


def as_sources(given: Sources) -> list[str]:
    return (
        [str(given)]
        if isinstance(given, str) or not isinstance(given, Sequence)
        else [*map(str, given)]
    )


def open_request(
    data: Sources,
    workspace: StrPath,
    settings: Settings | None,
    eval_data: Sources = (),
    unlabelled: Sources = (),
    **modes: bool,
) -> tuple[Workspace, Request]:
    """Find the files, and only then make the workspace."""
    settings = settings or load_settings()
    check_family(settings.text, settings.model, settings.training)
    downloads = Workspace(Path(workspace).resolve()).downloads
    files, eval_files, unlabelled_files = (
        resolve_sources(as_sources(given), downloads) if given else []
        for given in (data, eval_data, unlabelled)
    )
    request = Request(files, settings, eval_files, unlabelled_files, **modes)
    if not Workspace(Path(workspace)).marker.is_file():
        # A workspace keeps these for good, so a mistyped one must not make it.
        if settings.metadata.url:
            require_reachable(settings.metadata.url)
        if settings.artifacts.url:
            reserve(settings.artifacts.url)
    return Workspace.create(workspace, settings.metadata.url, settings.artifacts.url), request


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
