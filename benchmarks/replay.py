"""Replays dated reviews year by year under `reviewflow schedule`, with a live server under load.

    python -m benchmarks.replay DATED.jsonl.gz [--preset NAME]

Each line needs `date`, `text` and `label`. One year gets swapped labels, another junk for text,
and a rollback follows the last year but one. The exit status is 1 if anything went wrong.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path
from typing import Literal

import reviewflow
from reviewflow.pipeline.runs.command import PROGRAM
from reviewflow.pipeline.schedule.scheduler import ScheduledRun
from reviewflow.serving.process import running_server
from reviewflow.store.records import now
from reviewflow.workspace import Workspace

_FIRST_SPAN_ROWS = 1_000
_REQUESTS_PER_SECOND = 20
_FOLLOW_SECONDS = 60


@dataclass(frozen=True)
class Period:
    name: str
    rows: list[tuple[str, str]]
    kind: Literal["sound", "swapped", "junk"] = "sound"
    then_roll_back: bool = False

    def swapped(self) -> "Period":
        names = sorted({label for _, label in self.rows})
        other = dict(zip(names, [*names[1:], names[0]], strict=True))
        return replace(self, kind="swapped", rows=[(t, other[label]) for t, label in self.rows])

    def junk(self) -> "Period":
        """Texts of the same lengths, of characters drawn from the real ones."""
        chance, letters = random.Random(0), "".join(text for text, _ in self.rows)
        rows = [("".join(chance.choices(letters, k=len(t))), label) for t, label in self.rows]
        return replace(self, kind="junk", rows=rows)


@dataclass(frozen=True)
class Event:
    name: str
    kind: str
    rows: int
    outcome: str
    sound: bool
    """It is what should have happened."""
    served: int | None
    remark: str
    length_drift: str = ""


@dataclass
class Traffic:
    """One client, with no retries, that sends a text at a fixed rate."""

    answered: int = 0
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def sent_to(self, address: str, texts: Sequence[str]) -> Iterator[None]:
        done = threading.Event()

        def send() -> None:
            with reviewflow.Client(address) as client:
                for text in cycle(texts):
                    try:
                        (_,) = client.predict([text]).labels
                        self.answered += 1
                    except Exception as error:
                        self.failures.append(repr(error))
                    if done.wait(1 / _REQUESTS_PER_SECOND):
                        return

        sender = threading.Thread(target=send)
        sender.start()
        try:
            yield
        finally:
            done.set()
            sender.join()


class Replay(ExitStack):
    """A scheduler on a data folder and, from the first push on, one server that stays up."""

    def __init__(self, data: Path, workspace: Path, flags: Sequence[str] = ()) -> None:
        super().__init__()
        self._data, self._workspace = data, Workspace(workspace)
        self._client: reviewflow.Client | None = None
        self.traffic = Traffic()
        command = [*PROGRAM, "schedule", str(data), "--cron=*/2 * * * * *", "--json", "--retries=0"]
        self._scheduler = self.enter_context(
            subprocess.Popen(
                [*command, f"--workspace={workspace}", "--timeout=1800", *flags],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        )
        self.callback(self._scheduler.terminate)

    def play(self, period: Period) -> Iterator[Event]:
        self._served(period)
        draft, name = self._data / ".draft", f"{period.name}.jsonl"
        lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label in period.rows)
        draft.write_text("".join(lines), encoding="utf-8")
        draft.rename(self._data / name)
        job = self._next_verdict()
        aside = {span.span: span.reason for span in job.result.set_aside} if job.result else {}
        outcome = "set aside" if name in aside else job.outcome
        served = self._served(period)
        sound = outcome == ("pushed" if period.kind == "sound" else "set aside")
        if job.result and outcome == "pushed":
            remark = f"{job.result.accuracy:.1%} accuracy"
            drift = "".join(note for note in job.result.notes if "mean length" in note)
        else:
            reasons = job.result.reasons if job.result else [str(job.error)]
            remark, drift = aside.get(name) or " ".join(reasons), ""
        yield Event(
            *(period.name, period.kind, len(period.rows), outcome),
            *(sound and served == self._live(), served, remark, drift),
        )
        if period.then_roll_back:
            yield self._roll_back(period)

    def _roll_back(self, period: Period) -> Event:
        while True:
            try:
                release = reviewflow.rollback(workspace=self._workspace.root)
                break
            except reviewflow.WorkspaceBusyError:
                time.sleep(0.1)
        outcome, served = self._next_verdict().outcome, self._served(period)
        sound = outcome == "unchanged" and served == release.version == self._live()
        remark = f"the model of run {release.run} again"
        return Event("rollback", "", 0, outcome, sound, served, remark)

    def _next_verdict(self) -> ScheduledRun:
        """Of the first job to push, or else to see the folder as it is now."""
        since = now()
        for line in self._scheduler.stdout or ():
            job = ScheduledRun.model_validate_json(line)
            saw_all = job.started > since and not (job.result and job.result.waiting)
            if job.outcome == "pushed" or (saw_all and job.outcome != "busy"):
                return job
        raise RuntimeError(f"The scheduler ended with status {self._scheduler.wait()}.")

    def _live(self) -> int | None:
        return self._workspace.live_version("reviews")

    def _served(self, period: Period) -> int | None:
        """The server's version, once it has had time to follow the workspace."""
        if self._live() is None:
            return None
        if self._client is None:
            base = self._workspace.serving / "reviews"
            address = self.enter_context(running_server(base, "reviews"))
            self._client = self.enter_context(reviewflow.Client(address))
            self.enter_context(self.traffic.sent_to(address, [t for t, _ in period.rows[:500]]))
        deadline = time.monotonic() + _FOLLOW_SECONDS
        while True:
            ready = [one.version for one in self._client.status() if one.state == "AVAILABLE"]
            if ready == [self._live()] or time.monotonic() > deadline:
                return max(ready, default=None)
            time.sleep(0.1)


def read_years(path: Path) -> list[Period]:
    """The first years are one span, until there are rows enough to train on."""
    years = defaultdict(list)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            years[row["date"][:4]].append((row["text"], str(row["label"])))
    periods = [Period(year, rows) for year, rows in sorted(years.items())]
    while len(periods) > 1 and len(periods[0].rows) < _FIRST_SPAN_ROWS:
        periods[:2] = [Period(periods[1].name, periods[0].rows + periods[1].rows)]
    if len(periods) < 7:
        sys.exit(f"{path} must cover seven years or more.")
    swapped, junk = len(periods) // 3, 2 * len(periods) // 3
    periods[swapped], periods[junk] = periods[swapped].swapped(), periods[junk].junk()
    periods[-2] = replace(periods[-2], then_roll_back=True)
    return periods


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()
    periods, events = read_years(options.reviews), []
    print("| Year | Data | Rows | Outcome | Served | Remark |\n|---|---|---:|---|---:|---|")
    with tempfile.TemporaryDirectory() as root:
        data = Path(root, "data")
        data.mkdir()
        with Replay(data, Path(root, "workspace"), [f"--preset={options.preset}"]) as replay:
            for event in (event for period in periods for event in replay.play(period)):
                events.append(event)
                outcome = event.outcome if event.sound else f"**{event.outcome} (wrong)**"
                cells = [event.name, event.kind, f"{event.rows or ''}", outcome, str(event.served)]
                remark = "; ".join(filter(None, [event.remark, event.length_drift]))
                print(f"| {' | '.join(cells)} | {remark} |", flush=True)
    traffic = replay.traffic
    print(f"\n{traffic.answered:,} requests were answered, and {len(traffic.failures)} failed.")
    print(*sorted(set(traffic.failures)), sep="\n")
    sys.exit(bool(traffic.failures) or not all(event.sound for event in events))


if __name__ == "__main__":
    main()
