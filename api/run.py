"""One pipeline run, from files to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from reviewflow.api.tables import Data, Inputs, with_columns
from reviewflow.errors import DataError
from reviewflow.pipeline.runs.command import Runner
from reviewflow.pipeline.runs.request import RunRequest, open_request
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.pipeline.runs.stages import begin, execute, finish
from reviewflow.settings.schema import Settings
from reviewflow.store.locking import exclusive
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

_TABLES = "tables"


def run(
    data: Data,
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    settings: Settings | None = None,
    eval_data: Data = (),
    unlabelled: Data = (),
    push: bool = True,
    tuning: bool = False,
    runner: Runner = "local",
) -> RunResult:
    """Train on `data` and, if the gate blesses the model, put it live.

    The data is files or tables in memory, whose columns `text` and `label` name if need be.
    A refusal is a result, not an error. Raises InputError for bad data or settings, before TFX
    loads, and WorkspaceBusyError while another process has the workspace.
    """
    settings = with_columns(settings, text, label)
    asked = AskedRun.of(data, workspace, settings, eval_data, unlabelled, push=push, tuning=tuning)
    return asked.carry_out(runner)


@dataclass(frozen=True)
class AskedRun:
    """A run whose files have been found, and whose settings are settled."""

    workspace: Workspace
    request: RunRequest
    inputs: dict[str, Inputs]
    """By their fields in the request."""

    @classmethod
    def of(
        cls,
        data: Data,
        workspace: StrPath,
        settings: Settings,
        eval_data: Data,
        unlabelled: Data,
        **modes: bool,
    ) -> "AskedRun":
        given = {"data": data, "eval_data": eval_data, "unlabelled": unlabelled}
        inputs = {role: Inputs.of(value) for role, value in given.items()}
        if not (inputs["data"].files or inputs["data"].tables):
            raise DataError("No data was given. Give a file, a folder, a glob, a URL or a table.")
        files, eval_files, unlabelled_files = (each.files for each in inputs.values())
        opened = open_request(files, workspace, settings, eval_files, unlabelled_files, **modes)
        return cls(*opened, inputs)

    def carry_out(self, runner: Runner = "local") -> RunResult:
        # A table keeps its path from run to run, so the gate sees a changed one as an edited file.
        tables = self.workspace.downloads / _TABLES / self.request.settings.name
        with exclusive(self.workspace) as history:
            paths: dict[str, Any] = {
                role: [*getattr(self.request, role), *each.save(tables / role)]
                for role, each in self.inputs.items()
            }
            begun = begin(history, replace(self.request, **paths))
            if isinstance(begun, RunResult):
                return begun
            execute(history, begun, runner)
            return finish(history, begun)
