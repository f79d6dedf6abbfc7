"""Where a server's list of models comes from."""

from collections.abc import Callable
from dataclasses import dataclass

from reviewflow.serving import protos
from reviewflow.serving.server.config_files import read_config
from reviewflow.serving.server.versions.model_config import ModelConfig, local_path, model_configs
from reviewflow.serving.settings import ServerSettings
from reviewflow.workspace import Workspace


@dataclass(frozen=True)
class ModelSource:
    read: Callable[[], list[ModelConfig] | None]
    """None leaves the config as it is. Raises ReviewflowError or OSError."""
    poll_seconds: float = 0
    """0 reads it once."""
    patient: bool = True
    """Start as upstream does: once every model serves, waiting for versions and through retries.

    Otherwise start after one attempt at each model, unless all of them failed.
    """


def flag_source(settings: ServerSettings) -> ModelSource:
    """`--model_config_file`, or else `--model_base_path`. An empty file changes nothing."""
    if file := settings.model_config_file:

        def read() -> list[ModelConfig] | None:
            config = read_config(file, protos.ModelServerConfig)
            return model_configs(config) if config.WhichOneof("config") else None

        return ModelSource(read, settings.model_config_file_poll_wait_seconds)
    base_path = local_path(settings.model_base_path or "").absolute()
    return ModelSource(lambda: [ModelConfig(settings.model_name or "default", base_path)])


def workspace_source(workspace: Workspace, settings: ServerSettings) -> ModelSource:
    """Every name that has been pushed, now or later, or only `--model_name`."""
    known: set[str] = set()

    def read() -> list[ModelConfig] | None:
        names = {settings.model_name} if settings.model_name else set(workspace.model_names())
        # Only news is applied, so that a config sent by the reload call lasts until then.
        if names <= known:
            return None
        known.update(names)
        return [ModelConfig(name, workspace.serving / name) for name in sorted(known)]

    return ModelSource(read, settings.file_system_poll_wait_seconds, patient=False)
