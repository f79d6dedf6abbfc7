"""Times a whole run, from command to pushed model, of ours or of TFX's own IMDB example."""

import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

EXAMPLE = "TFX's example"
_STEPS = [
    "Read",
    "Imports",
    "ExampleGen",
    "StatisticsGen",
    "SchemaGen",
    "ExampleValidator",
    "Transform",
    "Trainer",
    "Evaluator",
    "InfraValidator",
    "Pusher",
    "Report",
]


@dataclass(frozen=True)
class Timing:
    seconds: dict[str, float]
    total: float
    peak_bytes: int
    outcome: str = ""

    @property
    def without_trainer(self) -> float:
        return self.total - self.seconds["Trainer"]


def _measure(folder: Path, *arguments: str) -> tuple[float, int, str]:
    started, log, output = time.perf_counter(), folder / "log", folder / "output"
    with log.open("w") as errors, output.open("w") as results:
        process = subprocess.Popen(
            [sys.executable, "-m", *arguments], stdout=results, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        sys.exit(log.read_text()[-3000:])
    return time.perf_counter() - started, usage.ru_maxrss * 1024, output.read_text()


def time_run(rows: Iterable[tuple[str, str]], who: str, test: Path | None = None) -> Timing:
    """`who` is a preset, or EXAMPLE. Labels are 0 or 1. `test` is scored once the clock stops."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = folder / "data/reviews.csv"
        data.parent.mkdir()
        with data.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("text", "label"))
            writer.writerows(rows)
        if who == EXAMPLE:
            total, peak, _ = _measure(folder, "benchmarks.tfx_example", name)
            return Timing(json.loads((folder / "seconds.json").read_text()), total, peak)
        options = ["--workspace", str(folder / "workspace"), "--json"]
        run = ["reviewflow.cli", "run", str(data), "--preset", who]
        total, peak, output = _measure(folder, *run, *options)
        result = json.loads(output)
        outcome = f"{result['outcome']}, {result['accuracy']:.1%}"
        if test:
            *_, output = _measure(folder, "reviewflow.cli", "evaluate", str(test), *options)
            outcome += f"; {json.loads(output)['accuracy']:.2%} on the test file"
        return Timing(result["seconds"], total, peak, outcome)


def recombined(reviews: list[tuple[str, str]], count: int) -> Iterator[tuple[str, str]]:
    """Sentences of real reviews of one label, mixed anew. They measure cost, not accuracy."""
    chance = random.Random(0)
    split = [(re.split(r"(?<=[.!?]) ", text), label) for text, label in reviews]
    pools: dict[str, list[str]] = {}
    for sentences, label in split:
        pools.setdefault(label, []).extend(sentences)
    for sentences, label in chance.choices(split, k=count):
        yield " ".join(chance.choices(pools[label], k=len(sentences))), label


def print_table(title: str, timings: dict[str, Timing]) -> None:
    def line(name: str, cells: Iterable[str]) -> None:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    found = timings.values()
    print()
    line(title, timings)
    line("---", ["---"] * len(timings))
    for step in _STEPS:
        line(step, (f"{t.seconds[step]:.1f}" if step in t.seconds else "" for t in found))
    line("Whole command", (f"{t.total:.1f}" for t in found))
    line("Peak memory, GB", (f"{t.peak_bytes / 1e9:.1f}" for t in found))
    line("Gate", (t.outcome for t in found))
