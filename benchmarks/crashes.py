"""Kills runs with SIGKILL at seeded random moments; each workspace must serve and resume.

    python -m benchmarks.crashes [--kills 50] [--seed 0] [--preset NAME]

Every killed run is the third on a small set of IMDB reviews, so it has a live model to harm and
old versions to prune. About four kills in a row hit one workspace, which must then end with the
model that an undisturbed run gives. `--first-kills` more hit a workspace's first run, as the
workspace is being made.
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
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice, pairwise
from pathlib import Path

import reviewflow
from benchmarks.launcher import Launched
from reviewflow.api.demo_data import packaged_reviews
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from reviewflow.serving.process import running_server
from reviewflow.store.history import History
from reviewflow.workspace import Workspace

PROBES = ["A wonderful, moving film.", "The worst waste of two hours.", ""]
# The one asks the machine as it is now, and the other acts on it.
_NEVER_CACHED = ("InfraValidator", "Pusher")
_FIRST_RUN = "A first run"
_SERIES_STRIDE = 4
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
        if execution.last_known_state == execution.COMPLETE
        for node in store.get_contexts_by_execution(execution.id)
    }
    return [name for name in finished if name in computed and name not in _NEVER_CACHED]


@dataclass
class Kill:
    stage: str
    entered: list[str]
    faults: list[str]

    def expect(self, held: bool, fault: str) -> None:
        self.faults += [fault] * (not held)

    def expect_resumed(self, workspace: Path) -> None:
        again = repeated_work(workspace, self.entered)
        self.expect(not again, f"the next run did {again} again")

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.faults.append(repr(error))


class Trials:
    """A workspace with two versions and a new span, put back as it was before each series."""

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

    def _runs(self) -> list[str]:
        return [run.outcome for run in reviewflow.status(workspace=self._workspace).runs]

    def _undisturbed(self, cold: bool) -> dict[str, float]:
        """The length of each stage."""
        with self._launch(cold) as run:
            if run.finish() != 0:
                sys.exit(f"An undisturbed run did not push.\n{run.messages}{run.output}")
            starts = [*run.entered.items(), ("", time.monotonic())]
        return {stage: end - start for (stage, start), (_, end) in pairwise(starts)}

    def series(self, stages: Iterable[str], chance: random.Random) -> list[Kill]:
        """Kill a run in each stage, each resuming the one before. Then let one run to its end."""
        shutil.rmtree(self._workspace)
        shutil.copytree(self._root / "before", self._workspace)
        kills: list[Kill] = []
        served = self._old
        for stage in stages:
            if served != self._old or not (kill := self._kill(stage, chance.random())):
                break
            if kills:
                with kills[-1].noting_errors():
                    kills[-1].expect_resumed(self._workspace)
            kills.append(kill)
            with kill.noting_errors():
                served = Served.by(self._workspace)
                kill.expect(served in (self._old, self._new), f"served {served}")
                runs, last = self._runs(), ["pushed"] * (served == self._new)
                stopped = runs[len(self._history) : len(runs) - len(last)]
                whole = [*self._history, *["interrupted"] * len(stopped), *last]
                kill.expect(runs == whole, f"the history became {runs}")
        for kill in kills[-1:]:
            with kill.noting_errors():
                self._expect_end(kill)
        return kills

    def first_run(self, chance: random.Random) -> list[Kill]:
        """Kill a run as it makes the workspace. There is nothing to serve until it is resumed."""
        shutil.rmtree(self._workspace)
        if not (kill := self._kill("Read", chance.random())):
            return []
        kill.stage = _FIRST_RUN
        with kill.noting_errors():
            if Workspace(self._workspace).marker.exists():
                self._runs()
            kill.expect((outcome := self._resume()) == "pushed", f"next: {outcome}")
            kill.expect(Served.by(self._workspace).version == 1, "served another version")
        return [kill]

    def _kill(self, stage: str, share: float) -> Kill | None:
        """None if the run ended first."""
        with self._launch(cold=stage in ("Read", "Imports")) as run:
            alive = run.run_until(stage) and run.run_until(seconds=share * self.seconds[stage])
            if not alive or run.stop(signal.SIGKILL) != -signal.SIGKILL:
                return None
            faults = [f"left {process.name()} running" for process in run.survivors()]
        return Kill(list(run.entered)[-1], list(run.entered), faults)

    def _resume(self) -> str:
        with self._launch() as run:
            return json.loads(run.output)["outcome"] if run.finish() == 0 else run.messages[-300:]

    def _expect_end(self, kill: Kill) -> None:
        pushed = Workspace(self._workspace).live_version("reviews") == self._new.version
        outcome = self._resume()
        kill.expect(outcome == ("unchanged" if pushed else "pushed"), f"next: {outcome}")
        if not pushed:
            kill.expect_resumed(self._workspace)
        kill.expect(Served.by(self._workspace) == self._new, "resumed to another model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--first-kills", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--preset", default="bag-of-words")
    options = parser.parse_args()
    chance, kills, faulty = random.Random(options.seed), Counter[str](), Counter[str]()

    def count(series: list[Kill]) -> None:
        for kill in series:
            kills[kill.stage] += 1
            faulty[kill.stage] += bool(kill.faults)
            print(kills.total(), kill.stage, *kill.faults, sep="  ", file=sys.stderr)

    with tempfile.TemporaryDirectory() as root:
        trials = Trials(Path(root), options.preset)
        stages = [stage for stage in trials.seconds if not stage.startswith("Live")]
        for start in cycle(range(_SERIES_STRIDE)):
            if not (wanted := options.kills - kills.total()):
                break
            count(trials.series(stages[start::_SERIES_STRIDE][-wanted:], chance))
        for _ in range(options.first_kills):
            count(trials.first_run(chance))
    print("| Killed during | Kills | Served and resumed |\n|---|---:|---:|")
    for row in sorted(kills, key=[*trials.seconds, _FIRST_RUN].index):
        print(f"| {row} | {kills[row]} | {kills[row] - faulty[row]} |")
    print(f"| All | {kills.total()} | {kills.total() - faulty.total()} |")
    sys.exit(bool(faulty.total()))


if __name__ == "__main__":
    main()
