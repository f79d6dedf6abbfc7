"""A short, commented reviewflow.toml for the user's own data."""

import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from reviewflow.corpus.check import CheckResult, check
from reviewflow.corpus.discovery.sources import data_files, resolve_sources
from reviewflow.errors import DataError, InputError
from reviewflow.pipeline.runs.request import Sources, as_sources
from reviewflow.settings.reference import toml_value
from reviewflow.settings.schema import (
    DEFAULT_CONFIG,
    Settings,
    fields_of,
    load_settings,
    preset_names,
)
from reviewflow.terminal import printable
from reviewflow.workspace import StrPath

_MOST_CLASSES = 12
_LOPSIDED_SHARE = 0.8


class Starter(BaseModel):
    path: Path
    text_column: str
    label_column: str
    labels: dict[str, int]
    problems: list[str]


def init(
    data: Sources,
    *,
    config: StrPath = DEFAULT_CONFIG,
    preset: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
) -> Starter:
    """Read `data` and write settings for it to `config`, with `preset` and dotted `overrides`.

    Raises InputError if `config` exists and `force` is not set, or if the data can't be read.
    """
    path = Path(config)
    if path.exists() and not force:
        raise InputError(f"{path} exists. Replace it with --force, or name another with --config.")
    # From an empty file, so that the one being replaced plays no part.
    settings = load_settings(os.devnull, preset=preset, overrides=overrides)
    with TemporaryDirectory() as downloads:
        sources = resolve_sources(as_sources(data), Path(downloads))
        found = check(sources, data=settings.data, labels=settings.labels)
        one_file = len([file for source in sources for file in data_files(source)]) == 1
    if found.label_column is None:
        raise DataError(found.problems[0])

    chosen = {"name": settings.name, "preset": settings.preset}
    # Several files may name their columns differently, so theirs are left to be found.
    chosen |= _columns(found) if one_file else {}
    chosen |= _given(settings, overrides or {})
    text = _header(found) + _entries(chosen, _suggestions(found, settings))
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return Starter(path=path.resolve(), **found.model_dump(include=set(Starter.model_fields)))


def _columns(found: CheckResult) -> dict[str, Any]:
    return {"data.text": [found.text_column], "data.label": found.label_column}


def _given(settings: Settings, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Each overridden setting as the schema understood it. TOML has no way to say `unset`."""
    values, given = settings.model_dump(mode="json"), {}
    for key, _ in fields_of(Settings):
        if any(f"{key}.".startswith(f"{o}.") or o.startswith(f"{key}.") for o in overrides):
            section, _, name = key.rpartition(".")
            given[key] = (values[section] if section else values)[name]
    return {key: value for key, value in given.items() if value is not None}


def _suggestions(found: CheckResult, settings: Settings) -> dict[str, Any]:
    classes = list(found.labels)
    lopsided = (found.majority_share or 0) >= _LOPSIDED_SHARE or len(classes) > _MOST_CLASSES
    return {
        **_columns(found),
        **({"labels.positive": classes[1]} if len(classes) == 2 else {}),
        "gate.metric": "macro_f1" if lopsided else settings.gate.metric,
        "gate.min_accuracy": 0.8,
        "gate.tolerance": settings.gate.tolerance,
        "spans.window": 12,
    }


def _header(found: CheckResult) -> str:
    largest = sorted(found.labels.items(), key=lambda item: -item[1])
    classes = [f"{name} ({rows:,})" for name, rows in largest[:_MOST_CLASSES]]
    classes += [f"and {len(largest) - len(classes):,} more"] * (len(largest) > len(classes))
    return "".join(
        map(
            _comment,
            [
                "Settings for reviewflow. docs/settings.md lists them all.",
                f"The data has {found.rows.kept:,} rows. Classes: {', '.join(classes)}.",
                f"Presets: {', '.join(preset_names())}.",
            ],
        )
    )


def _entries(chosen: dict[str, Any], suggested: dict[str, Any]) -> str:
    """In the schema's order, under its descriptions. A suggestion is commented out."""
    tables: dict[str, list[str]] = {"": []}
    for key, field in fields_of(Settings):
        if key in chosen or key in suggested:
            section, _, name = key.rpartition(".")
            line = f"{name} = {toml_value((suggested | chosen)[key])}\n"
            entry = _comment(field.description or "") + (line if key in chosen else f"# {line}")
            tables.setdefault(section, []).append(entry)
    return "".join(
        "\n" + f"[{name}]\n" * bool(name) + "".join(entries) for name, entries in tables.items()
    )


def _comment(text: str) -> str:
    lines = textwrap.wrap(printable(" ".join(text.split())), 98, break_on_hyphens=False)
    return "".join(f"# {line}\n" for line in lines)
