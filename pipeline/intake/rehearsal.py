"""What a first run would find wrong with some data, found as that run would find it."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewflow.corpus.formats.parts import Part
from reviewflow.errors import InputError
from reviewflow.pipeline.intake.preflight import prepare
from reviewflow.pipeline.intake.reading import staged_as
from reviewflow.settings.schema import Settings
from reviewflow.store.records import Run, Span
from reviewflow.workspace import Workspace


def obstacle_to_run(
    paths: Sequence[Path], eval_paths: Sequence[Path], settings: Settings
) -> str | None:
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        try:
            run = Run(
                id=0,
                name=settings.name,
                settings=settings,
                spans=[_staged(workspace, paths, "train", settings)],
                eval_span=_staged(workspace, eval_paths, "test", settings) if eval_paths else None,
                live_version=None,
                code_version="",
                fingerprint="",
                model_key="",
            )
            prepare(workspace, run, settings, None)
        except InputError as error:
            return error.without_texts
    return None


def _staged(workspace: Workspace, paths: Sequence[Path], part: Part, settings: Settings) -> Span:
    with staged_as(workspace.spans / part, paths, part, settings) as summary:
        return Span(name=part, folder=None, files={}, digest="", staged=part, summary=summary)
