"""Whole runs, command to pushed model, beside TFX's own IMDB example on the same reviews.

python -m benchmarks.pipeline [--rows 500 25000] [--presets default lstm] [--large 250000]
"""

import argparse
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

from reviewflow.pipeline.demo_data import packaged_reviews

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


def time_run(rows: Iterable[tuple[str, str]], who: str) -> Timing:
    """`who` is a preset, or EXAMPLE."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = folder / "data/reviews.csv"
        data.parent.mkdir()
        with data.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("text", "label"))
            writer.writerows((text, int(label == "positive")) for text, label in rows)
        if who == EXAMPLE:
            total, peak, _ = _measure(folder, "benchmarks.tfx_example", name)
            return Timing(json.loads((folder / "seconds.json").read_text()), total, peak)
        options = ["--preset", who, "--workspace", str(folder / "workspace"), "--json"]
        total, peak, output = _measure(folder, "reviewflow.cli", "run", str(data), *options)
        result = json.loads(output)
        return Timing(
            result["seconds"], total, peak, f"{result['outcome']}, {result['accuracy']:.1%}"
        )


def recombined(reviews: list[tuple[str, str]], count: int) -> Iterator[tuple[str, str]]:
    """Sentences of real reviews of one label, mixed anew. They measure cost, not accuracy."""
    chance = random.Random(0)
    split = [(re.split(r"(?<=[.!?]) ", text), label) for text, label in reviews]
    pools: dict[str, list[str]] = {}
    for sentences, label in split:
        pools.setdefault(label, []).extend(sentences)
    for sentences, label in chance.choices(split, k=count):
        yield " ".join(chance.choices(pools[label], k=len(sentences))), label


def _print_table(title: str, timings: dict[str, Timing]) -> None:
    def line(name: str, cells: Iterable[str]) -> None:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    found, example = timings.values(), timings.get(EXAMPLE)
    print()
    line(title, timings)
    line("---", ["---"] * len(timings))
    for step in _STEPS:
        line(step, (f"{t.seconds[step]:.1f}" if step in t.seconds else "" for t in found))
    line("Whole command", (f"{t.total:.1f}" for t in found))
    if example:
        line("Times faster", (f"{example.total / t.total:.2f}" for t in found))
        ratios = (example.without_trainer / t.without_trainer for t in found)
        line("Times faster without the Trainer", (f"{ratio:.2f}" for ratio in ratios))
    line("Peak memory, GB", (f"{t.peak_bytes / 1e9:.1f}" for t in found))
    line("Gate", (t.outcome for t in found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[500, 25_000])
    parser.add_argument("--presets", nargs="+", default=["default", "lstm"])
    parser.add_argument("--large", type=int, default=250_000, help="0 leaves it out")
    arguments = parser.parse_args()
    reviews = packaged_reviews()
    random.Random(1).shuffle(reviews)
    for count in arguments.rows:
        timings = {who: time_run(reviews[:count], who) for who in [EXAMPLE, *arguments.presets]}
        _print_table(f"Seconds for {count:,} reviews", timings)
    if arguments.large:
        timings = {"default": time_run(recombined(reviews, arguments.large), "default")}
        _print_table(f"Seconds for {arguments.large:,} recombined reviews", timings)


if __name__ == "__main__":
    main()
