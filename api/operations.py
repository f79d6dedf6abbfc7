"""Changes made by hand, on the record: rollback, promote and accept."""

from pathlib import Path

from reviewflow.errors import InputError
from reviewflow.reports.writing import refresh_index
from reviewflow.storage import on_disk
from reviewflow.store.history import History
from reviewflow.store.locking import exclusive
from reviewflow.store.records import Acceptance
from reviewflow.store.releases import Release, publish
from reviewflow.store.retention import prune_versions
from reviewflow.store.versions import new_release
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


def rollback(
    version: int | None = None, *, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None
) -> Release:
    """Put an earlier version live again, by default the one before the live model.

    It is published under a new, higher number, so any server that watches the folder follows.
    """
    opened = Workspace.open(workspace)
    name = opened.choose_model(model)
    # It must work while a bucket or shared disk is out of reach.
    with exclusive(opened, uses_artifacts=False) as history:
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
            "version": history.next_version(name),
            "withdrawn_run": live.run if live else None,
        }
        return _release(history, folder, target.model_copy(update=changes))


def promote(run: int, *, workspace: StrPath = DEFAULT_WORKSPACE) -> Release:
    """Put a run's model live, whatever the gate said. It must have proved that it serves."""
    with exclusive(Workspace.open(workspace)) as history:
        record = history.run(run)
        outputs = history.outputs(record)
        if outputs.unfinished():
            raise InputError(f"Run {run} has no judged model. {' '.join(record.reasons)}")
        if fault := outputs.serving_fault:
            raise InputError(f"The model of run {run} can't go live. {fault}")
        if not (kept := outputs.export):
            raise InputError(f"The model of run {run} is no longer kept. Run it again.")
        number = history.workspace.live_version(record.name)
        live = Release.read(history.workspace.export(record.name)) if number else None
        if live and live.pipeline_run == record.pipeline_run_id:
            raise InputError(f"The model of run {run} is already live, as version {number}.")
        with on_disk(kept) as export:
            return _release(history, export, new_release(history, record, "promote", number))


def accept(
    span: str, *, workspace: StrPath = DEFAULT_WORKSPACE, model: str | None = None
) -> Acceptance:
    """Let the next run train on a span that was set aside. An edit makes it a new span again."""
    opened = Workspace.open(workspace)
    name = opened.choose_model(model)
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


def _release(history: History, export: Path, release: Release) -> Release:
    published = publish(export, history.workspace.serving / release.name, release)
    history.save_releases(release.name)
    for newest in history.runs(release.name)[-1:]:
        # Their artifacts go with the next run.
        count = newest.settings.retention.versions
        prune_versions(history.workspace.serving / release.name, count)
    refresh_index(history)
    return published
