"""A `reviewflow run` command line, for whatever starts it later in a process of its own."""

import glob
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from reviewflow.errors import DataError
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

if TYPE_CHECKING:
    from reviewflow.pipeline.runs.request import RunRequest
    from reviewflow.settings.schema import Settings

Runner = Literal["local", "beam"]
# -P: the working folder may hold anything, such as a user's own numpy.py.
PROGRAM = (sys.executable, "-P", "-m", "reviewflow.cli")


@dataclass(frozen=True)
class RunCommand:
    """The arguments of `reviewflow run`. Relative paths start from the working folder.

    It names the settings file rather than holding its values, so each run reads it afresh.
    """

    data: Sequence[StrPath]
    workspace: StrPath = DEFAULT_WORKSPACE
    eval_data: Sequence[StrPath] = ()
    unlabelled: Sequence[StrPath] = ()
    preset: str | None = None
    config: StrPath | None = None
    assignments: Sequence[str] = ()
    """`KEY=VALUE`, as for `--set`."""
    push: bool = True
    runner: Runner = "local"

    def __post_init__(self) -> None:
        for name in ("data", "eval_data", "unlabelled", "assignments"):
            if isinstance(value := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, name, [value])

    def arguments(self) -> list[str]:
        """What follows the command's name. No value can be taken for an option."""
        repeated = {
            "--workspace": [self.workspace],
            "--eval": self.eval_data,
            "--unlabelled": self.unlabelled,
            "--preset": [self.preset] if self.preset else [],
            "--config": [self.config] if self.config else [],
            "--set": self.assignments,
            "--runner": [self.runner] if self.runner != "local" else [],
        }
        flags = [f"{flag}={value}" for flag, values in repeated.items() for value in values]
        return [*flags, *["--no-push"] * (not self.push), "--", *map(str, self.data)]

    def given_settings(self) -> "Settings":
        """Without those that a run keeps from the workspace's model. Raises SettingsError."""
        from reviewflow.settings.schema import load_settings, parse_assignments

        overrides = parse_assignments(self.assignments)
        return load_settings(self.config, preset=self.preset, overrides=overrides)

    def settings(self) -> "Settings":
        """Those that a run would have now. Raises SettingsError."""
        from reviewflow.models.registry import check_family
        from reviewflow.store.continuing import continued

        settings = continued(self.given_settings(), self.workspace, self.data).settings
        check_family(settings.text, settings.model, settings.training)
        return settings

    def require_paths(self) -> None:
        """Catch a mistyped path now. An empty folder, a glob or a URL may have data later."""
        for source in map(str, [*self.data, *self.eval_data, *self.unlabelled]):
            if not ("://" in source or glob.has_magic(source) or Path(source).exists()):
                raise DataError(f"There is no file or folder {source}.")

    def open_stepwise(self) -> tuple[Workspace, "RunRequest"]:
        """The workspace, and the request for a run that an orchestrator will carry out."""
        from reviewflow.pipeline.runs.request import open_request

        sources = (self.eval_data, self.unlabelled)
        return open_request(
            self.data,
            self.workspace,
            self.given_settings(),
            *sources,
            push=self.push,
            stepwise=True,
        )


def as_assignment(key: str, value: str | list[str]) -> str:
    """For `--set`. JSON's strings and lists of them are TOML too."""
    return f"{key}={json.dumps(value, ensure_ascii=False)}"
