"""Kills runs with SIGKILL at seeded random moments; each workspace must serve and resume.

    python -m benchmarks.crashes [--kills 50] [--seed 0] [--preset NAME]

Every killed run is the third on a small set of IMDB reviews, so it has a live model to harm and
old versions to prune. `--first-kills` more hit a workspace's first run, as it is being made.
"""

import argparse
import csv
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from pathlib import Path

import reviewflow
from benchmarks.launcher import Launched
from reviewflow.pipeline.demo_data import packaged_reviews
from reviewflow.pipeline.history import History
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from reviewflow.serving.process import running_server
from reviewflow.workspace import Workspace

PROBES = ["A wonderful, moving film.", "The worst waste of two hours.", ""]
# The one asks the machine as it is now, and the other acts on it.
_NEVER_CACHED = ("InfraValidator", "Pusher")
_SPAN_ROWS = (900, 200, 200)
_SETTINGS = ("spans.settle_seconds=0", "retention.versions=2", "retention.runs=1")


@dataclass(frozen=True)
class Served:
    """What a freshly started server makes of a workspace."""

    version: int
    scores: tuple[float, ...]

    @classmethod
    def by(cls, workspace: Path) -> "Served":
        with (
            running_server(workspace / "serving" / "reviews", "reviews") as address,
            reviewflow.Client(address) as client,
        ):
            scores = client.predict(PROBES).scores
            version = max(one.version for one in client.status() if one.state == "AVAILABLE")
        return cls(version, tuple(round(float(score), 4) for score in scores))


def repeated_work(workspace: Path, entered: Iterable[str]) -> list[str]:
    """The components that a stopped run had left behind it, and that the newest did again."""
    finished = [name for name in list(entered)[:-1] if name in COMPONENTS]
    history = History(Workspace.open(workspace))
    run, store = history.runs()[-1], history.store
    context = store.get_context_by_type_and_name("pipeline_run", run.pipeline_run_id)
    computed = {
        node.name.rpartition(".")[2]
        for execution in (store.get_executions_by_context(context.id) if context else [])
        if execution.last_known_state != execution.CACHED
        for node in store.get_contexts_by_execution(execution.id)
    }
    return [name for name in finished if name in computed and name not in _NEVER_CACHED]


class Trials:
    """A workspace with two versions and a new span, put back as it was before each kill."""

    def __init__(self, root: Path, preset: str) -> None:
        self._root, self._workspace = root, root / "workspace"
        self._arguments = [
            *("run", root / "data", "--json", "--workspace", self._workspace, "--preset", preset),
            *(f"--set={setting}" for setting in _SETTINGS),
        ]
        rows = iter(random.Random(0).sample(packaged_reviews(), sum(_SPAN_ROWS)))
        (root / "data").mkdir()
        for number, count in enumerate(_SPAN_ROWS, start=1):
            with (root / "data" / f"{number}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("text", "label"), *islice(rows, count)])
            if number == len(_SPAN_ROWS):
                shutil.copytree(self._workspace, root / "before")
                self._old, self._history = Served.by(self._workspace), self._runs()
            self.seconds = self._undisturbed(cold=number == len(_SPAN_ROWS))
        self._new = Served.by(self._workspace)

    def _launch(self, cold: bool = False) -> Launched:
        return Launched(self._arguments, self._root / "log", cold=cold)

    def _runs(self) -> list[tuple[int, str]]:
        return [(run.id, run.outcome) for run in reviewflow.status(workspace=self._workspace).runs]

    def _undisturbed(self, cold: bool) -> dict[str, float]:
        """The length of each stage."""
        with self._launch(cold) as run:
            if run.finish() != 0:
                sys.exit(f"An undisturbed run did not push.\n{run.messages}{run.output}")
            starts = [*run.entered.items(), ("", time.monotonic())]
        return {stage: end - start for (stage, start), (_, end) in pairwise(starts)}

    def kill(self, stage: str, share: float, first: bool) -> tuple[str, list[str]] | None:
        """Where the kill landed and the faults that followed, or None if the run ended first."""
        shutil.rmtree(self._workspace)
        if not first:
            shutil.copytree(self._root / "before", self._workspace)
        with self._launch(cold=stage == "Imports") as run:
            alive = run.run_until(stage) and run.run_until(seconds=share * self.seconds[stage])
            if not alive or run.stop(signal.SIGKILL) != -signal.SIGKILL:
                return None
            faults = [f"left {process.name()} running" for process in run.survivors()]
        try:
            faults += self._after_first_run() if first else self._after_later_run(run)
        except Exception as error:
            faults.append(f"{type(error).__name__}: {error}")
        return list(run.entered)[-1], faults

    def _resume(self) -> str:
        with self._launch() as run:
            return json.loads(run.output)["outcome"] if run.finish() == 0 else run.messages[-300:]

    def _after_first_run(self) -> list[str]:
        if (self._workspace / "workspace.json").exists():
            self._runs()
        outcome = self._resume()
        return [] if outcome == "pushed" and Served.by(self._workspace) else [f"next: {outcome}"]

    def _after_later_run(self, killed: Launched) -> list[str]:
        served, runs = Served.by(self._workspace), self._runs()
        pushed, count = served == self._new, len(self._history)
        recorded = [outcome for _, outcome in runs[count:]]
        outcome = self._resume()
        again = [] if pushed else repeated_work(self._workspace, killed.entered)
        expected = {
            f"served {served}": served in (self._old, self._new),
            f"the history became {runs}": runs[:count] == self._history,
            f"recorded as {recorded}": recorded
            in ([["pushed"]] if pushed else [["interrupted"], []]),
            f"next: {outcome}": outcome == ("unchanged" if pushed else "pushed"),
            f"did {again} again": not again,
            "resumed to another model": Served.by(self._workspace) == self._new,
        }
        return [fault for fault, held in expected.items() if not held]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--first-kills", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()
    chance, kills, faulty = random.Random(options.seed), Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as root:
        trials = Trials(Path(root), options.preset)
        stages = [stage for stage in trials.seconds if not stage.startswith("Live")]
        aims = [(stage, False) for stage in islice(cycle(stages[::-1]), options.kills)]
        for stage, first in [*aims, *[("Read", True)] * options.first_kills]:
            share = chance.random()
            while not (found := trials.kill(stage, share, first)):
                share /= 2
            landed, faults = found
            row = "A first run" if first else landed
            kills[row] += 1
            faulty[row] += bool(faults)
            print(f"{kills.total()}. {row}: {'; '.join(faults) or 'sound'}", file=sys.stderr)
    print("| Killed during | Kills | Served and resumed |\n|---|---:|---:|")
    for row in sorted(kills, key=[*trials.seconds, "A first run"].index):
        print(f"| {row} | {kills[row]} | {kills[row] - faulty[row]} |")
    print(f"| All | {kills.total()} | {kills.total() - faulty.total()} |")
    sys.exit(bool(faulty.total()))


if __name__ == "__main__":
    main()
