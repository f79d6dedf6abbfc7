"""Runs, releases and acceptances, kept in ML Metadata beside TFX's own lineage."""

from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import BaseModel

from reviewflow.errors import InputError
from reviewflow.storage import Location
from reviewflow.store.artifacts import pipeline_root
from reviewflow.store.database import open_store
from reviewflow.store.outputs import Output, Outputs
from reviewflow.store.records import Acceptance, Run
from reviewflow.store.releases import Release
from reviewflow.workspace import Workspace, versions_in

Record = TypeVar("Record", bound=BaseModel)


class History:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.store = open_store(workspace)

    def runs(self, name: str | None = None) -> list[Run]:
        """Oldest first."""
        return [run for run in self._all(Run) if name in (None, run.name)]

    def run(self, number: int) -> Run:
        found = self.store.get_execution_by_type_and_name(_type_name(Run), str(number))
        if found is None:
            raise InputError(f"There is no run {number}. `reviewflow status` lists them.")
        return Run.model_validate_json(found.custom_properties["record"].string_value)

    def releases(self, name: str) -> list[Release]:
        """Oldest first. A version that a crash left unrecorded speaks for itself."""
        found = {release.version: release for release in self._all(Release) if release.name == name}
        base = self.workspace.serving / name
        for version in set(versions_in(base)) - set(found):
            release = Release.read(base / str(version))
            if release and (release.name, release.version) == (name, version):
                found[version] = release
        return [found[version] for version in sorted(found)]

    def acceptances(self, name: str) -> list[Acceptance]:
        return [accepted for accepted in self._all(Acceptance) if accepted.name == name]

    def next_version(self, name: str) -> int:
        """Above every version that there has been, even a deleted one."""
        return max((release.version for release in self.releases(name)), default=0) + 1

    def save_run(self, run: Run) -> None:
        self._put(str(run.id), run)

    def save_releases(self, name: str) -> None:
        recorded = {release.version for release in self._all(Release) if release.name == name}
        for release in self.releases(name):
            if release.version not in recorded:
                self._put(f"{name}/{release.version}", release)

    def save_acceptance(self, accepted: Acceptance) -> None:
        self._put(f"{accepted.name}/{accepted.digest}", accepted)

    def outputs(self, run: Run) -> Outputs:
        from ml_metadata.proto.metadata_store_pb2 import Artifact, Event

        context = self.store.get_context_by_type_and_name("pipeline_run", run.pipeline_run_id)
        executions = self.store.get_executions_by_context(context.id) if context else []
        made = [e.id for e in executions if "artifact_uri" not in e.custom_properties]  # Importers
        events = self.store.get_events_by_execution_ids(made) if made else []
        ids = [event.artifact_id for event in events if event.type == Event.OUTPUT]
        outputs, root = {}, pipeline_root(self.workspace, run.name)
        for artifact in self.store.get_artifacts_by_id(ids):
            # Addressed from the workspace, which may have been moved or copied since.
            component, key, execution = PurePosixPath(artifact.uri).parts[-3:]
            outputs[component, key] = Output(
                path=root / component / key / execution,
                discarded=artifact.state == Artifact.DELETED,
                texts={k: v.string_value for k, v in artifact.custom_properties.items()},
            )
        return Outputs(outputs)

    def mark_discarded(self, folder: Location) -> None:
        """From then on TFX's cache passes over the artifact, whatever is left of its files."""
        artifacts = self.store.get_artifacts_by_uri(str(folder))
        for artifact in artifacts:
            artifact.state = artifact.DELETED
        self.store.put_artifacts(artifacts)

    def _all(self, kind: type[Record]) -> list[Record]:
        executions = sorted(self.store.get_executions_by_type(_type_name(kind)), key=lambda e: e.id)
        return [
            kind.model_validate_json(execution.custom_properties["record"].string_value)
            for execution in executions
        ]

    def _put(self, key: str, record: BaseModel) -> None:
        from ml_metadata.proto.metadata_store_pb2 import Execution, ExecutionType

        type_name = _type_name(type(record))
        type_id = self.store.put_execution_type(ExecutionType(name=type_name))
        execution = self.store.get_execution_by_type_and_name(type_name, key)
        execution = execution or Execution(type_id=type_id, name=key)
        execution.custom_properties["record"].string_value = record.model_dump_json()
        self.store.put_executions([execution])


def _type_name(kind: type[BaseModel]) -> str:
    return f"reviewflow.{kind.__name__}"
