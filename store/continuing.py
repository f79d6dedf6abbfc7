"""A run continues the workspace's model: what it does not say anew stays as that model has it."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reviewflow.errors import InputError
from reviewflow.models.registry import FAMILIES
from reviewflow.settings.schema import Chosen, Settings, nested, settings_of, with_overrides
from reviewflow.settings.stored import dotted, stored_settings
from reviewflow.store.history import History
from reviewflow.store.records import Run
from reviewflow.store.versions import live_version
from reviewflow.workspace import StrPath, Workspace

# These say where or how one run is carried out, not what the model is.
_OF_ONE_RUN = ("remember", "tune", "metadata", "artifacts", "beam", "distribute")
# These say how particular files were saved, and would misread others.
_OF_ITS_FILES = tuple(
    f"data.{key}" for key in ("header", "separator", "quoted", "encoding", "sheet", "word_index")
)
_OF_A_PRESET = ("text", "model", "training")


@dataclass(frozen=True)
class Continued:
    settings: Settings
    notes: list[str] = field(default_factory=list)
    """What was kept unasked, and what has changed."""


def continued(
    settings: Settings, root: StrPath, data: Collection[StrPath], *, tuning: bool = False
) -> Continued:
    """Raises InputError if the workspace has several models, and nothing says which is meant."""
    if not (settings.remember and Workspace(Path(root)).marker.is_file()):
        return Continued(_with_whole_paths(settings))
    history, chosen = History(Workspace.open(root)), settings.chosen
    found = _model_meant(history, settings.name if "name" in chosen.values else None, data)
    if not found:
        return Continued(_with_whole_paths(settings))
    run, stored = found
    # A search starts from what the last one started from, so that it can be repeated.
    stored = run.settings if tuning else stored
    given, before = dotted(chosen.values), _values(stored)
    kept = {
        key: value
        for key, value in _beyond_preset(stored)
        if key not in given
        and key.partition(".")[0] not in _OF_ONE_RUN
        and (key not in _OF_ITS_FILES or _has_read(run, data))
        and (key.partition(".")[0] not in _OF_A_PRESET or _is_same_kind(stored, settings))
        # A line that was taken out of the settings file is meant to be gone.
        and not (chosen.in_file is not None and key in run.keys_in_file)
    }
    settings = _with_whole_paths(settings_of(chosen, nested(kept)))
    changes = [
        f"{key} from {_shown(before[key])} to {_shown(value)}"
        for key, value in _values(settings).items()
        if value != before[key] and key.partition(".")[0] not in _OF_ONE_RUN
    ]
    if settings.preset != stored.preset:
        changes = [change for change in changes if change.partition(".")[0] not in _OF_A_PRESET]
    said = {
        f"Kept from run {run.id}": [f"{key} = {_shown(value)}" for key, value in kept.items()],
        f"Changed since run {run.id}": changes,
    }
    return Continued(settings, [f"{what}: {'; '.join(of)}." for what, of in said.items() if of])


def _model_meant(
    history: History, name: str | None, data: Collection[StrPath]
) -> tuple[Run, Settings] | None:
    """The run of the live model, or else of the last that was held, and that model's settings."""
    models = {run.name: (run, run.settings) for run in history.runs() if run.outcome == "held"}
    for each in history.workspace.model_names():
        if (live := live_version(history, each)) and live.run and live.release:
            models[each] = live.run, stored_settings(live.release.settings)
    if name or len(models) < 2:
        return models.get(name) if name else next(iter(models.values()), None)
    fed = [model for model in models.values() if _has_read(model[0], data)]
    if len(fed) != 1:
        raise InputError(
            f"This workspace has several models: {', '.join(sorted(models))}. "
            "Say which to train with --set name=NAME."
        )
    return fed[0]


def _has_read(run: Run, data: Collection[StrPath]) -> bool:
    places = {place for span in run.spans for place in (span.folder, *span.files) if place}
    return bool({Path(place).resolve() for place in places} & {Path(p).resolve() for p in data})


def _is_same_kind(stored: Settings, settings: Settings) -> bool:
    given = dotted(settings.chosen.values)
    kind = {"preset": stored.preset, "model.family": stored.model.family}
    return all(given.get(key, value) == value for key, value in kind.items())


def _beyond_preset(stored: Settings) -> Iterator[tuple[str, Any]]:
    usual = _values(settings_of(Chosen({"preset": stored.preset}))) | {"preset": "default"}
    read = FAMILIES[stored.model.family].sections
    for key, value in _values(stored).items():
        section, _, name = key.partition(".")
        ignored = section in read and name not in (*read[section].model_fields, "family")
        if value != usual[key] and not ignored:
            yield key, value


def _with_whole_paths(settings: Settings) -> Settings:
    """A later run may start in another folder."""
    values = dotted(settings.model_dump())
    paths = {key: path.absolute() for key, path in values.items() if isinstance(path, Path)}
    return with_overrides(settings, paths) if paths else settings


def _values(settings: Settings) -> dict[str, Any]:
    return dotted(settings.model_dump(mode="json"))


def _shown(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
