"""Every speed target of a run, as ratios measured side by side. It takes about 15 minutes.

python -m benchmarks.targets DATA    # DATA holds imdb/ and nsmc/
"""

import argparse
import multiprocessing
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from benchmarks import epoch
from benchmarks.peers import Labelled, nbsvm
from benchmarks.pipeline import EXAMPLE, print_table, recombined, time_run
from benchmarks.presets import FILES

Result = TypeVar("Result")
_SMALL, _LARGE = 500, 250_000


def _in_fresh_process(function: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def _nbsvm_seconds(file: Path) -> float:
    rows, start = Labelled.read(file), time.perf_counter()
    nbsvm(rows)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    train, test = (data / file for file in FILES["IMDB"])
    rows = Labelled.read(train)
    reviews = list(zip(rows.texts, rows.labels, strict=True))
    random.Random(1).shuffle(reviews)

    example, default = time_run(reviews, EXAMPLE), time_run(reviews, "default", test)
    linear = _in_fresh_process(_nbsvm_seconds, train)
    lstm = time_run(reviews, "lstm")
    print_table(f"{len(reviews):,} reviews", {EXAMPLE: example, "default": default, "lstm": lstm})
    small = {who: time_run(reviews[:_SMALL], who) for who in (EXAMPLE, "default")}
    print_table(f"{_SMALL} reviews", small)
    large = time_run(recombined(reviews, _LARGE), "default")
    print_table(f"{_LARGE:,} recombined reviews", {"default": large})
    epochs = {
        preset: [
            _in_fresh_process(epoch.epoch_seconds, side, preset, data / file)
            for side in (epoch.ours, epoch.stock)
        ]
        for preset, file in epoch.FILES.items()
    }

    learning = default.seconds["Transform"] + default.seconds["Trainer"]
    faster = {
        "Whole default run, s": (default.total, example.total, 2),
        "`lstm` without the Trainer, s": (lstm.without_trainer, example.without_trainer, 3),
        f"Whole run on {_SMALL} rows, s": (small["default"].total, small[EXAMPLE].total, 2),
        **{f"One epoch of `{preset}`, s": (*sides, 2) for preset, sides in epochs.items()},
        "Transform and Trainer beside NBSVM, s": (learning, linear, 1),
    }
    growth = {
        f"{_LARGE:,} rows, s": (large.total, default.total, 10),
        f"{_LARGE:,} rows, GB": (large.peak_bytes / 1e9, default.peak_bytes / 1e9, 2),
    }
    print("\n| Work | reviewflow | Beside | Ratio | Target | Met |\n" + "|---" * 6 + "|")
    for work, (ours, theirs, least) in faster.items():
        cells = f"{ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} times faster | {least} or more"
        print(f"| {work} | {cells} | {'yes' if theirs / ours >= least else 'no'} |")
    for work, (ours, base, most) in growth.items():
        cells = f"{ours:.1f} | {base:.1f} | {ours / base:.2f} times as much | {most} or less"
        print(f"| {work} | {cells} | {'yes' if ours / base <= most else 'no'} |")


if __name__ == "__main__":
    main()
