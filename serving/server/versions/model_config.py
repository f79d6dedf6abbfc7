"""Which models to serve, and which of their versions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from reviewflow.serving.errors import invalid
from reviewflow.serving.protos import Message


@dataclass(frozen=True)
class LogConfig:
    rate: float
    prefix: str = ""
    """Where the files go, if not into the model's workspace."""


@dataclass(frozen=True)
class ModelConfig:
    name: str
    base_path: Path
    latest: int | None = 1
    """Serve this many of the newest versions that load. None, all."""
    specific: frozenset[int] | None = None
    """Consider only these versions."""
    labels: Mapping[str, int] = field(default_factory=dict)
    logging: LogConfig | None = None

    def candidates(self, on_disk: Iterable[int]) -> list[int]:
        """The versions that the policy allows, best first."""
        allowed = (v for v in on_disk if self.specific is None or v in self.specific)
        return sorted(allowed, reverse=True)


def local_path(base_path: str) -> Path:
    path = base_path.removeprefix("file://")
    if "://" in path:
        raise invalid(f"Cannot serve {base_path}: only local folders are read. Mount or copy it.")
    return Path(path)


def model_configs(config: Message) -> list[ModelConfig]:
    """The models of a `ModelServerConfig`. Raises ServingError for one that upstream refuses."""
    if config.WhichOneof("config") != "model_config_list":
        raise invalid("ServerModelConfig type not supported: it must hold a model_config_list.")
    models: dict[str, ModelConfig] = {}
    for model in config.model_config_list.config:
        if model.name in models:
            raise invalid(f"Illegal to list model {model.name} multiple times in config list")
        models[model.name] = _model_config(model)
    return list(models.values())


def _model_config(model: Message) -> ModelConfig:
    base_path = local_path(model.base_path)
    if not base_path.is_absolute():
        raise invalid(
            f"Expected model {model.name} to have an absolute path or URI; "
            f"got base_path()={model.base_path}"
        )
    _check_platform(model)
    policy = model.model_version_policy
    kind = policy.WhichOneof("policy_choice")
    return ModelConfig(
        model.name,
        base_path,
        latest=None if kind in ("all", "specific") else policy.latest.num_versions or 1,
        specific=frozenset(policy.specific.versions) if kind == "specific" else None,
        labels=dict(model.version_labels),
        logging=_log_config(model) if model.HasField("logging_config") else None,
    )


def _log_config(model: Message) -> LogConfig:
    """Upstream has no collector of its own, so whatever its `type`, ours is used."""
    rate = model.logging_config.sampling_config.sampling_rate
    if not 0 <= rate <= 1:
        raise invalid(f"Model {model.name}: the sampling_rate must be from 0 to 1, not {rate:g}.")
    return LogConfig(rate, model.logging_config.log_collector_config.filename_prefix)


def _check_platform(model: Message) -> None:
    if bool(model.model_type) == bool(model.model_platform):
        raise invalid(
            f"Model {model.name} must set either model_platform or the deprecated model_type. "
            'Write model_platform: "tensorflow".'
        )
    types = model.DESCRIPTOR.fields_by_name["model_type"].enum_type.values_by_name
    if model.model_platform != "tensorflow" and model.model_type != types["TENSORFLOW"].number:
        platform = model.model_platform or "of that model_type"
        raise invalid(f'Model {model.name}: the platform {platform} is not "tensorflow".')
