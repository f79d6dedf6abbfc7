"""Changes made by hand, on the record: rollback, promote and accept."""

from contextlib import suppress
from pathlib import Path

from reviewflow.errors import InputError, WorkspaceBusyError
from reviewflow.reports.writing import refresh_index
from reviewflow.storage import on_disk
from reviewflow.store.candidates import is_live, servable_export
from reviewflow.store.history import History
from reviewflow.store.locking import exclusive, require_writable
from reviewflow.store.records import Acceptance
from reviewflow.store.releases import Release, publish, releasing
from reviewflow.store.retention import prune_versions
from reviewflow.store.versions import new_release
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


def rollback(
    version: int | None = None, *, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None
) -> Release:
    """Put an earlier version live again, by default the one before the live model.

    It is published under a new, higher number, so any server that watches the folder follows.
    It works during a run, which then pushes nothing.
    """
    opened = Workspace.open(workspace)
    name = opened.choose_model(model, to_change=True)
    require_writable(opened)
    with releasing(opened.serving / name):
        live_folder = opened.export(name)
        live = Release.read(live_folder)
        version = version if version is not None else live.previous if live else None
        if version is None:
            raise InputError(f"No version was live before version {live_folder.name}.")
        folder = opened.export(name, version)
        target = Release.read(folder)
        if target is None:
            raise InputError(f"reviewflow did not publish version {version}, so can't restore it.")
        if live and target.pipeline_run == live.pipeline_run:
            raise InputError(f"The model of version {version} is live, as version {live.version}.")
        changes = {
            "action": "rollback",
            "version": History(opened).next_version(name),
            "withdrawn_run": live.run if live else None,
        }
        published = publish(folder, folder.parent, target.model_copy(update=changes))
    # The version speaks for itself, so a run that has the workspace can record it when it ends.
    # It must also work while a bucket or shared disk is out of reach.
    with suppress(WorkspaceBusyError), exclusive(opened, uses_artifacts=False) as history:
        _record(history, name)
    return published


def promote(run: int, *, workspace: StrPath = DEFAULT_WORKSPACE) -> Release:
    """Put a run's model live, whatever the gate said. It must have proved that it serves.

    Like any release, it ends a canary. The canary's own model keeps its version number.
    """
    with exclusive(Workspace.open(workspace)) as history:
        record = history.run(run)
        base = history.workspace.serving / record.name
        with on_disk(servable_export(history, record)) as export, releasing(base):
            number = history.workspace.live_version(record.name)
            if is_live(history, record):
                raise InputError(f"The model of run {run} is already live, as version {number}.")
            published = publish(export, base, new_release(history, record, "promote", number))
        _record(history, record.name)
        return published


def accept(
    span: str, *, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None
) -> Acceptance:
    """Let the next run train on a span that was set aside. An edit makes it a new span again."""
    opened = Workspace.open(workspace)
    name = opened.choose_model(model, to_change=True)
    with exclusive(opened, uses_artifacts=False) as history:
        aside = [s for run in history.runs(name)[-1:] for s in run.spans_that_are("set_aside")]
        found = [s for s in aside if span == s.name or str(Path(span).resolve()) in s.files]
        found = found or [s for s in aside if span == s.name.partition(".")[0]]
        if len(found) != 1:
            names = ", ".join(s.name for s in aside)
            advice = f"These are: {names}." if aside else "None is."
            raise InputError(f"No one span named {span!r} is set aside. {advice}")
        if found[0].summary is None:
            raise InputError(
                f"{found[0].name} can't be read, so it needs fixing. {found[0].reason}"
            )
        accepted = Acceptance(name=name, span=found[0].name, digest=found[0].digest)
        history.save_acceptance(accepted)
        return accepted


def _record(history: History, name: str) -> None:
    history.save_releases(name)
    for newest in history.runs(name)[-1:]:
        # Their artifacts go with the next run.
        prune_versions(history.workspace.serving / name, newest.settings.retention.versions)
    refresh_index(history)
