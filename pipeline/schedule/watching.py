"""The `reviewflow monitor` that a job runs, and what may be told of its result."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from reviewflow.errors import InputError
from reviewflow.monitoring.times import moment_of
from reviewflow.pipeline.runs.command import PROGRAM, RunCommand
from reviewflow.workspace import StrPath


@dataclass(frozen=True)
class MonitorCommand:
    """Raises InputError for a `since` that is no time."""

    data: Sequence[StrPath] = ()
    """Files of texts. By default the logged requests."""
    since: str = "1d"
    """How far back in the logs each job looks."""

    def __post_init__(self) -> None:
        if isinstance(self.data, str | os.PathLike):
            object.__setattr__(self, "data", [self.data])
        moment_of(self.since)

    def arguments(self) -> list[str]:
        """As options of `reviewflow schedule`."""
        files = [f"--monitor-data={source}" for source in self.data]
        return ["--monitor", f"--monitor-since={self.since}", *files]

    def line(self, run: RunCommand) -> list[str]:
        """For the workspace and the settings of `run`."""
        options = [f"--workspace={run.workspace}", *(f"--set={one}" for one in run.assignments)]
        options += [f"--config={run.config}"] * bool(run.config)
        options += [f"--since={self.since}"] * (not self.data)
        return [*PROGRAM, "monitor", "--json", *options, "--", *map(str, self.data)]


def require_work(run: RunCommand, monitor: MonitorCommand | None) -> None:
    if not run.data and not monitor:
        raise InputError("Give DATA to train on, --monitor to watch the traffic, or both.")


class Watched(BaseModel):
    """What `monitor --json` prints, less its words and examples: this goes to the webhook."""

    version: int
    rows: int
    drifted: bool
    reasons: list[str]
    new_share: float | None
    unsure_share: float | None
    estimated_accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    known_accuracy: float | None
    dropped: int
    notes: list[str]

    @property
    def news(self) -> str:
        """Numbers only: a reason may name a class."""
        verdict = "Traffic has drifted" if self.drifted else "No drift was found"
        news = f"{verdict} in {self.rows:,} texts."
        if self.new_share:
            news += f" About {self.new_share:.0%} are new."
        if self.estimated_accuracy is not None and self.known_accuracy is not None:
            news += (
                f" Estimated accuracy is {self.estimated_accuracy:.1%}, against "
                f"{self.known_accuracy:.1%} at the gate."
            )
        return news
