"""Where a workspace keeps what workers on other machines read and write."""

from collections.abc import Collection
from pathlib import Path

from reviewflow import storage
from reviewflow.digests import digest_of
from reviewflow.errors import InputError, ReviewflowError, SettingsError
from reviewflow.storage import Location, children, locate
from reviewflow.store.privacy import PRIVATE
from reviewflow.workspace import Workspace

ENCODINGS_FOLDER = ".encodings"  # in a pipeline root: the encoders' vectors for its rows
_COPIES = "copies"
_WHOLE = ".whole"
_LAST_RUN = "last-run"


def artifacts_root(workspace: Workspace) -> Location:
    return locate(workspace.artifacts_url or workspace.root)


def pipeline_root(workspace: Workspace, name: str) -> Location:
    return artifacts_root(workspace) / workspace.pipeline_root.name / name


def reserve(url: str) -> None:
    """Check and mark the `artifacts.url` of a workspace that is about to be made."""
    root = locate(url)
    if isinstance(root, storage.RemotePath):
        _require_shared_scheme(url.partition("://")[0])
    # An empty claim is what a workspace leaves that then could not be made.
    if taken := [c.name for c in children(root) if c.name != _LAST_RUN or c.read_bytes()]:
        raise InputError(
            f"{url} already holds {taken[0]}. Old artifacts get deleted, so artifacts.url must "
            "name a new or empty folder."
        )
    try:
        if isinstance(root, Path):
            root.mkdir(PRIVATE, parents=True, exist_ok=True)
        storage.write_file(root / _LAST_RUN, b"")
    except (OSError, ReviewflowError) as error:
        raise InputError(f"Cannot write to artifacts.url, {url}. {error}") from None


def _require_shared_scheme(scheme: str) -> None:
    from apache_beam.io.filesystems import FileSystem

    of_beam = {system.scheme() for system in FileSystem.get_all_subclasses()}
    if scheme not in (shared := of_beam & set(storage.schemes())):
        known = " or ".join(f"{name}://" for name in sorted(shared))
        raise SettingsError(
            f"TensorFlow and Beam don't both have {scheme}:// here. artifacts.url takes {known}, "
            "or the path at which every machine mounts a shared disk."
        )


def require_ours(workspace: Workspace, pipeline_runs: Collection[str]) -> None:
    """Two workspaces, or two copies of one, would overwrite and delete each other's artifacts."""
    url, claim = workspace.artifacts_url, artifacts_root(workspace) / _LAST_RUN
    if not claim.is_file():
        # Going on would judge a model without the live one's record.
        raise InputError(
            f"This workspace's artifacts are not at {url}. If it is a disk, mount it. If they are "
            f"gone for good, make an empty file {claim} to go on without them."
        )
    if claim.read_bytes().decode(errors="replace").strip() not in ("", *pipeline_runs):
        raise InputError(
            f"Another workspace, or a copy of this one, has used {url} since this one did. "
            f"Work in that one. Or, to take over, empty the folder and make an empty file {claim}."
        )


def claim(workspace: Workspace, name: str, pipeline_run: str) -> None:
    """Note that a recorded run is about to write artifacts."""
    if workspace.artifacts_url:
        storage.write_file(artifacts_root(workspace) / _LAST_RUN, pipeline_run.encode())
        # `choose_model` knows a model by this folder until it has been pushed.
        (workspace.pipeline_root / name).mkdir(parents=True, exist_ok=True)


def shared(workspace: Workspace, folder: Path) -> Location:
    """A span or a version, where workers can read it. Each is copied once."""
    if not workspace.artifacts_url:
        return folder
    copy = _copies(workspace) / ".".join(folder.relative_to(workspace.root).parts)
    # A version that was put there by hand may be replaced by hand.
    stamp = digest_of([(p.name, p.stat().st_mtime_ns) for p in sorted(folder.rglob("*"))]).encode()
    if not (copy / _WHOLE).exists() or (copy / _WHOLE).read_bytes() != stamp:
        remove_copy(copy)
        storage.copy_folder(folder, copy)
        storage.write_file(copy / _WHOLE, stamp)
    return copy


def copies(workspace: Workspace) -> list[Location]:
    """Those that `shared` made."""
    return children(_copies(workspace)) if workspace.artifacts_url else []


def remove_stale_copies(workspace: Workspace) -> None:
    """Those of folders that have since been removed."""
    for copy in copies(workspace):
        if not workspace.root.joinpath(*copy.name.split(".")).is_dir():
            remove_copy(copy)


def remove_copy(copy: Location) -> None:
    (copy / _WHOLE).unlink(missing_ok=True)
    storage.remove_folder(copy)


def _copies(workspace: Workspace) -> Location:
    return artifacts_root(workspace) / _COPIES
