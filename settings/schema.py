"""The one schema of settings, and how presets, files and overrides add up to it."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, field_validator
from pydantic.fields import FieldInfo

from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.errors import SettingsError
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.gate.settings import GateSettings
from reviewflow.models.registry import ModelSettings, TextSettings, TrainingSettings
from reviewflow.models.tuning.settings import TuneSettings
from reviewflow.section import Section
from reviewflow.settings.distribute import DistributeSettings
from reviewflow.tasks.abstention import AbstainSettings
from reviewflow.workspace import StrPath

DEFAULT_CONFIG = Path("reviewflow.toml")
_PRESETS = files(__package__) / "presets"


class SplitSettings(Section):
    group: str | None = None
    """A column, such as a thread or product, whose rows all go to one split."""


class SpanSettings(Section):
    window: int | None = Field(default=None, ge=1)
    """Train on this many of the newest spans. Unset, on all."""
    settle_seconds: float = Field(default=2.0, ge=0)
    """A file in a folder is read once it has not changed for this long."""


class RetentionSettings(Section):
    versions: int = Field(default=5, ge=2)
    """Pushed versions to keep, the live one included."""
    runs: int = Field(default=3, ge=1)
    """The newest runs whose artifacts are kept, so that they can be resumed or promoted."""
    reports: int = Field(default=100, ge=1)
    """The newest runs whose report and log are kept."""


class MetadataSettings(Section):
    url: str | None = None
    """`mysql://USER@HOST:PORT/DATABASE`, for MariaDB or MySQL, chosen when a workspace is made.
    Unset, SQLite. A password goes in the environment, as REVIEWFLOW_METADATA_PASSWORD."""

    @field_validator("url")
    @classmethod
    def _names_a_database(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.password:
            raise ValueError("settings are stored, so set REVIEWFLOW_METADATA_PASSWORD instead.")
        if parts.scheme.startswith("postgres"):
            raise ValueError("ML Metadata misquotes backslashes for PostgreSQL. Use MariaDB.")
        # ML Metadata puts the database's name into SQL unquoted.
        named = parts.path[1:].isascii() and parts.path[1:].isidentifier()
        if parts.scheme != "mysql" or not parts.hostname or not named:
            raise ValueError("it must be mysql://USER@HOST:PORT/NAME, with a NAME like my_runs.")
        return url


class ArtifactSettings(Section):
    url: str | None = None
    """Where TFX's artifacts go, chosen when a workspace is made: `gs://BUCKET/FOLDER`, or the
    absolute path of a disk that all workers mount. Unset, in the workspace."""

    @field_validator("url")
    @classmethod
    def _names_a_folder(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url = url.removeprefix("file://").rstrip("/")
        if set("*?[") & set(url):
            raise ValueError("TensorFlow reads *, ? and [ in a path as a pattern.")
        if not re.fullmatch(r"/.+|[a-z][a-z0-9]*://[^/@]+(/[^/]+)*", url):
            raise ValueError("it must be like gs://BUCKET/FOLDER, or an absolute path.")
        return url


class BeamSettings(Section):
    options: list[str] = Field(default_factory=list)
    """Passed to every Beam pipeline, such as `--direct_num_workers=2`."""


@dataclass(frozen=True)
class Chosen:
    values: dict[str, Any]
    """Nested by section."""
    in_file: dict[str, Any] | None = None
    """All that the settings file said, if one was read."""


class Settings(Section):
    name: str = Field(default=DEFAULT_MODEL_NAME, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
    """The model's name, as clients ask for it."""
    preset: str = "default"
    """The named set of settings that the others change."""
    remember: bool = True
    """A run continues the workspace's model, with each of its settings that is not given anew."""
    data: DataSettings = DataSettings()
    labels: LabelSettings = LabelSettings()
    split: SplitSettings = SplitSettings()
    spans: SpanSettings = SpanSettings()
    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    tune: TuneSettings = TuneSettings()
    gate: GateSettings = GateSettings()
    abstain: AbstainSettings = AbstainSettings()
    retention: RetentionSettings = RetentionSettings()
    metadata: MetadataSettings = MetadataSettings()
    artifacts: ArtifactSettings = ArtifactSettings()
    beam: BeamSettings = BeamSettings()
    distribute: DistributeSettings = DistributeSettings()
    _chosen: "Chosen | None" = PrivateAttr(None)

    @property
    def chosen(self) -> "Chosen":
        """What the user said, as against what the preset and the defaults fill in."""
        return self._chosen or Chosen(self.model_dump(exclude_unset=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.__dict__ == other.__dict__

    __hash__ = None  # type: ignore[assignment]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        changes = copy.model_dump(include=set(update or ()))
        copy._chosen = replace(self.chosen, values=merged(self.chosen.values, changes))
        return copy


def preset_names() -> list[str]:
    return sorted(path.name.removesuffix(".toml") for path in _PRESETS.iterdir())


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as overrides. A value is TOML, or else a bare string."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise SettingsError(f"--set takes KEY=VALUE, not {assignment!r}.")
        try:
            overrides[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = None if value == "" else value
    return overrides


def load_settings(
    config: StrPath | None = None,
    *,
    preset: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Settings:
    """A preset, changed by a TOML file (./reviewflow.toml if it exists), then by dotted keys.

    Raises SettingsError for an unknown key or preset, or a value that cannot be.
    """
    path = Path(config) if config else DEFAULT_CONFIG
    in_file = _read_toml(path) if config or path.is_file() else None
    values = merged(in_file or {}, nested(overrides or {})) | ({"preset": preset} if preset else {})
    return settings_of(Chosen(values, in_file))


def settings_of(chosen: Chosen, beneath: Mapping[str, Any] | None = None) -> Settings:
    """The preset, changed by `beneath`, and then by what was chosen."""
    values = merged(beneath or {}, chosen.values)
    name = values.get("preset", "default")
    if name not in preset_names():
        raise SettingsError(f"There is no preset {name!r}. Choose: {', '.join(preset_names())}.")
    base = tomllib.loads((_PRESETS / f"{name}.toml").read_text(encoding="utf-8"))
    return _validate(merged(base, values) | {"preset": name}, chosen)


def with_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """A checked copy of `settings` with some dotted keys changed."""
    changes, chosen = nested(overrides), settings.chosen
    values = merged(settings.model_dump(exclude_unset=True), changes)
    return _validate(values, replace(chosen, values=merged(chosen.values, changes)))


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings in {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}.") from None


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in dotted.items():
        # What follows a setting's name is one key of a table, such as a label with a dot in it.
        for part in reversed(key.split(".", 2)):
            value = {part: value}
        nested = merged(nested, value)
    return nested


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    both = dict(base)
    for key, value in changes.items():
        tables = isinstance(value, Mapping) and isinstance(both.get(key), Mapping)
        both[key] = merged(both[key], value) if tables else value
    return both


def _validate(values: Mapping[str, Any], chosen: Chosen) -> Settings:
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        raise SettingsError("\n".join(map(_explain, error.errors()))) from None
    settings._chosen = chosen
    return settings


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return f"{key or 'Settings'}: {problem['ctx']['error']}"
    if problem["type"] == "list_type":
        example = f'--set \'{key}=["a", "b"]\''
        return f"The setting {key} cannot be {problem['input']!r}. It takes a list: {example}."
    if problem["type"] != "extra_forbidden":
        return f"The setting {key} cannot be {problem['input']!r}. {problem['msg']}."
    if isinstance(problem["input"], Mapping) and problem["input"]:
        key += f".{next(iter(problem['input']))}"
    known = [name for name, _ in fields_of(Settings)]
    near = [k for k in known if k.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    advice = f"Did you mean {near[0]}?" if near else "docs/settings.md lists them all."
    return f"There is no setting {key}. {advice}"


def fields_of(section: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting by its dotted key, in the schema's order."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from fields_of(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field
