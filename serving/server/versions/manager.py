"""All the models of a server: their config, their labels, and which version answers a request."""

import asyncio
from collections.abc import Sequence

from grpc import StatusCode

from reviewflow.serving import protos
from reviewflow.serving.columns import METADATA_FIELD
from reviewflow.serving.errors import ServingError, failed_precondition, invalid, not_found
from reviewflow.serving.protos import Message
from reviewflow.serving.server.versions.loading import Loaded, Loader
from reviewflow.serving.server.versions.model_config import ModelConfig
from reviewflow.serving.server.versions.watcher import VersionWatcher
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.traffic.trials import CANARY_LABEL


class Manager:
    def __init__(self, settings: ServerSettings) -> None:
        self.models: dict[str, VersionWatcher] = {}
        """Those that have left the config stay, for their status."""
        self.canaries: dict[str, Loaded] = {}
        """A request reaches one here only by naming its version or label."""
        self.loader = Loader(settings)
        self._settings = settings
        self._reloading = asyncio.Lock()

    def configure(self, configs: Sequence[ModelConfig]) -> list[VersionWatcher]:
        """Replace the whole config, or raise ServingError and change nothing. Gives new models."""
        for config in configs:
            self._check_labels(config)
        by_name = {config.name: config for config in configs}
        for name in by_name.keys() - self.models.keys():
            self.models[name] = VersionWatcher(name, self.loader)
        added = [self.models[name] for name in by_name if self.models[name].config is None]
        for name, versions in self.models.items():
            versions.configure(by_name.get(name))
        return added

    async def reload(self, configs: Sequence[ModelConfig]) -> None:
        """Configure, then wait until each newly named model serves or has failed for good."""
        async with self._reloading:
            require_available([await new.outcome(patient=True) for new in self.configure(configs)])

    def _check_labels(self, config: ModelConfig) -> None:
        versions = self.models.get(config.name)
        before = versions.config.labels if versions and versions.config else {}
        lenient = self._settings.allow_version_labels_for_unavailable_models
        for label, version in config.labels.items():
            available = versions is not None and version in versions.loaded
            moved = before.get(label, version) != version
            if not available and (moved or not lenient):
                raise failed_precondition(
                    f"Request to assign label to version {version} of model {config.name}, which "
                    "is not currently available for inference. Load the version first"
                    + ("." if moved else ", or pass --allow_version_labels_for_unavailable_models.")
                )

    def find(self, spec: Message) -> Loaded:
        """The version that a `ModelSpec` asks for. Use it before the event loop's next turn."""
        name = spec.name
        if not name:
            raise invalid("ModelSpec has no name specified.")
        versions = self.models.get(name)
        config = versions.config if versions else None
        loaded = versions.loaded if versions and config else {}
        choice = spec.WhichOneof("version_choice")
        if choice is None:
            if not loaded:
                raise not_found(f"Servable not found for request: Latest({name})")
            return loaded[max(loaded)]
        if canary := self.canaries.get(name):
            loaded = {canary.model.version: canary} | loaded
        if choice == "version":
            version = spec.version.value
        elif config and spec.version_label in config.labels:
            version = config.labels[spec.version_label]
        elif canary and spec.version_label == CANARY_LABEL:
            return canary
        else:
            raise invalid(f"Unrecognized servable version label: {spec.version_label}")
        if version not in loaded:
            raise not_found(f"Servable not found for request: Specific({name}, {version})")
        return loaded[version]

    def is_foreign(self, name: str) -> bool:
        """Whether the model is loaded, and some version of it is not one of our exports."""
        loaded = self.models[name].loaded.values() if name in self.models else ()
        return any(version.model.card is None for version in loaded)

    def is_ready(self) -> bool:
        return any(versions.loaded for versions in self.models.values())

    def status(self, spec: Message) -> Message:
        """A `GetModelStatusResponse`. As upstream does, it ignores a label."""
        states = self.models[spec.name].states if spec.name in self.models else {}
        versions = sorted(states, reverse=True)
        if spec.HasField("version"):
            versions = [spec.version.value]
            if versions[0] not in states:
                raise not_found(f"Could not find version {versions[0]} of model {spec.name}")
        elif not versions:
            raise not_found(f"Could not find any versions of model {spec.name}")
        response = protos.GetModelStatusResponse()
        for version in versions:
            error = states[version].error
            status = {"error_code": error.code.name, "error_message": str(error)} if error else {}
            response.model_version_status.add(
                version=version, state=states[version].state, status=status
            )
        return response

    def metadata(self, spec: Message, fields: Sequence[str] = ("signature_def",)) -> Message:
        """A `GetModelMetadataResponse`."""
        if unknown := [field for field in fields if field not in ("signature_def", METADATA_FIELD)]:
            raise invalid(f"Metadata field {unknown[0]} is not supported")
        model = self.find(spec).model
        response = protos.GetModelMetadataResponse()
        model.describe(response.model_spec)
        if "signature_def" in fields:
            signatures = protos.SignatureDefMap(signature_def=model.runtime.signatures)
            response.metadata["signature_def"].Pack(signatures)
        if METADATA_FIELD in fields:
            columns = protos.BytesList(value=[name.encode() for name in model.text_columns])
            response.metadata[METADATA_FIELD].Pack(columns)
        return response

    async def close(self) -> None:
        await asyncio.gather(*(versions.close() for versions in self.models.values()))


def require_available(outcomes: Sequence[ServingError | None]) -> None:
    if errors := [str(error) for error in outcomes if error]:
        message = f"{len(errors)} servable(s) did not become available: {'; '.join(errors)}"
        raise ServingError(StatusCode.UNKNOWN, message)
