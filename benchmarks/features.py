"""Each feature through the command line and through the Python functions, at three sizes.

    python -m benchmarks.features DATA [--rows 500 25000 250000]    # DATA holds nsmc/

The rows are real Korean one-line reviews, so they show the cost of each row rather than each word.
A command is a process of its own. The functions share one, and its first `run` imports TFX.
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

import reviewflow
from benchmarks.peers import Labelled

_FILES = ("nsmc/dated.jsonl.gz", "nsmc/ratings_test.txt", "nsmc/ratings_train.txt")
_TEXT = "재미있었다"
_TUNING = "`tune`, two trials"
_TUNE = '[tune]\nspace = {"training.learning_rate" = [0.003, 0.01]}\n'


def _tune() -> object:
    settings = reviewflow.load_settings("tune.toml")
    return reviewflow.tune("old.csv", settings=settings)


# In this order, in one workspace.
FEATURES: dict[str, tuple[str, Callable[[], object]]] = {
    "`check`": ("check old.csv", lambda: reviewflow.check(["old.csv"])),
    "`run`": ("run old.csv", lambda: reviewflow.run("old.csv")),
    "`run`, nothing new": ("run old.csv", lambda: reviewflow.run("old.csv")),
    "`predict`, one text": (f"predict {_TEXT}", lambda: reviewflow.predict(_TEXT)),
    "`predict`, the file": (
        "predict --input old.csv --output scored.csv",
        lambda: reviewflow.predict_file("old.csv", "scored.csv"),
    ),
    "`evaluate`": ("evaluate old.csv", lambda: reviewflow.evaluate("old.csv")),
    "`run`, a tenth more rows": (
        "run old.csv new.csv --no-push",
        lambda: reviewflow.run(["old.csv", "new.csv"], push=False),
    ),
    "`promote`": ("promote 2", lambda: reviewflow.promote(2)),
    "`status`": ("status", lambda: reviewflow.status()),
    "`rollback`": ("rollback", lambda: reviewflow.rollback()),
    "`purge`": ("purge", lambda: reviewflow.purge()),
    "`report`, written anew": ("report 2 --json", lambda: reviewflow.report(2)),
    _TUNING: ("tune old.csv --config tune.toml", _tune),
}


def _command(arguments: str) -> None:
    command = [sys.executable, "-m", "reviewflow.cli", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)


def _time_all(rows: pa.Table, count: int, as_commands: bool, tuning: bool) -> list[float]:
    seconds = []
    with TemporaryDirectory() as folder, chdir(folder):
        pyarrow.csv.write_csv(rows[:count], "old.csv")
        pyarrow.csv.write_csv(rows[count:], "new.csv")
        Path("tune.toml").write_text(_TUNE, encoding="utf-8")
        for name, (arguments, function) in FEATURES.items():
            if name == _TUNING and not tuning:
                break
            start = time.perf_counter()
            _command(arguments) if as_commands else function()
            seconds.append(time.perf_counter() - start)
            print(f"{count:,} rows, {name}: {seconds[-1]:.1f} s", file=sys.stderr)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 25_000, 250_000])
    parser.add_argument("--tune-up-to", type=int, default=25_000, metavar="ROWS")
    arguments = parser.parse_args()
    sets = [Labelled.read(arguments.data / file, "label") for file in _FILES]
    texts, labels = (np.concatenate([getattr(s, n) for s in sets]) for n in ("texts", "labels"))
    order = np.random.default_rng(2).permutation(len(texts))

    columns = {}
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh_process:
        for count in arguments.rows:
            chosen = order[: count + count // 10]
            rows = pa.table({"text": texts[chosen], "label": labels[chosen]})
            for name, as_commands in {"command": True, "Python": False}.items():
                timed = fresh_process.submit(
                    _time_all, rows, count, as_commands, count <= arguments.tune_up_to
                )
                columns[f"{count:,}, {name}"] = timed.result()
    print(f"| Seconds | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    for feature, *seconds in zip_longest(FEATURES, *columns.values()):
        print(f"| {feature} | {' | '.join(f'{value:.1f}' if value else '' for value in seconds)} |")


if __name__ == "__main__":
    main()
