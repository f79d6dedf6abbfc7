"""What a run is asked to train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.models.registry import check_family
from reviewflow.settings.schema import Settings, load_settings
from reviewflow.settings.search_space import searched_files
from reviewflow.store.artifacts import reserve
from reviewflow.store.continuing import continued
from reviewflow.store.database import require_reachable
from reviewflow.workspace import StrPath, Workspace

Sources = StrPath | Sequence[StrPath]


@dataclass(frozen=True)
class RunRequest:
    """What to train on, as files that exist."""

    data: Sequence[Path]
    settings: Settings
    eval_data: Sequence[Path] = ()
    unlabelled: Sequence[Path] = ()
    notes: Sequence[str] = ()
    """On where the settings came from."""
    push: bool = True
    tuning: bool = False
    stepwise: bool = False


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
) -> tuple[Workspace, RunRequest]:
    """Find the files, and only then make the workspace."""
    tuning = modes.get("tuning", False)
    found = continued(settings or load_settings(), workspace, as_sources(data), tuning=tuning)
    settings = found.settings
    check_family(settings.text, settings.model, settings.training)
    if tuning:
        searched_files(settings)  # refuses a bad space before any work
    downloads = Workspace(Path(workspace).resolve()).downloads
    files, eval_files, unlabelled_files = (
        resolve_sources(as_sources(given), downloads) if given else []
        for given in (data, eval_data, unlabelled)
    )
    request = RunRequest(files, settings, eval_files, unlabelled_files, found.notes, **modes)
    return workspace_for(workspace, settings), request


def workspace_for(workspace: StrPath, settings: Settings) -> Workspace:
    if not Workspace(Path(workspace)).marker.is_file():
        # A workspace keeps these for good, so a mistyped one must not make it.
        if settings.metadata.url:
            require_reachable(settings.metadata.url)
        if settings.artifacts.url:
            reserve(settings.artifacts.url)
    return Workspace.create(workspace, settings.metadata.url, settings.artifacts.url)
