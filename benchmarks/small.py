"""The default model on sets of about a thousand rows, through `run` and `evaluate`.

python -m benchmarks.small DATA [SET...] [--seeds 3] [--preset accurate] [--per-class 8]

DATA holds small/NAME/train.csv.gz and test.csv.gz. A SET with a slash, such as clinc/, is a folder
of DATA itself. benchmarks/encoder_peers.py measures the peers on the same rows.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.presets import children_cpu_seconds, reviewflow
from benchmarks.small_sets import SETS, files_of, training_rows

# Every seed's own model goes live to be scored, whether or not it beats the one before.
_NO_COMPARISON = ("gate.tolerance=1", "gate.slice_tolerance=1", "gate.max_serving_cost=1000")
_COLUMNS = {
    "Test accuracy": ".2f",
    "Calibration error": ".1f",
    "Held out: LSTM": ".1f",
    "linear model": ".1f",
    "encoder": ".1f",
    "blend": ".1f",
    "Texts encoded, %": ".0f",
    "Run, CPU s": ".0f",
    "Scoring, CPU s": ".0f",
}


def measure(train: Path, test: Path, workspace: Path, preset: str, seed: int) -> list[float]:
    options = [f"--set={value}" for value in (*_NO_COMPARISON, f"training.seed={seed}")]
    started = children_cpu_seconds()
    run = reviewflow("run", train, "--workspace", workspace, "--preset", preset, *options)
    if not run["pretrained"] or run["outcome"] not in ("pushed", "unchanged"):
        raise SystemExit(f"{train}, seed {seed}: {' '.join(run['reasons'] + run['notes'])}")
    trained = children_cpu_seconds()
    scores = reviewflow("evaluate", test, "--workspace", workspace)
    history = max(workspace.rglob("history.json"), key=lambda path: path.stat().st_mtime)
    notes = json.loads(history.read_bytes())["notes"]
    members = ("LSTM", "linear model", Path(run["pretrained"]).name, "blend")
    return [
        100 * scores["accuracy"],
        100 * scores["calibration_error"],
        *(100 * notes[f"validation accuracy, {member}"] for member in members),
        float(notes["texts that reach an encoder"].rstrip("%")),
        trained - started,
        children_cpu_seconds() - trained,
    ]


def print_row(name: str, values: np.ndarray) -> None:
    print(f"| {name} | {' | '.join(map(format, values, _COLUMNS.values()))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS, help="by default all")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--per-class", type=int, help="train on only this many rows of each class")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the workspaces here")
    arguments = parser.parse_args()

    print(f"| Data | {' | '.join(_COLUMNS)} |\n" + "|---" * (len(_COLUMNS) + 1) + "|")
    means = []
    with TemporaryDirectory() as scratch:
        for name in arguments.sets:
            (train, test), found = files_of(arguments.data, name), []
            for seed in range(arguments.seeds):
                rows, workspace = train, (arguments.keep or Path(scratch)) / name
                if arguments.per_class:
                    rows, workspace = Path(scratch, "few.csv"), workspace / str(seed)
                    training_rows(train, arguments.per_class, seed).to_csv(rows, index=False)
                found.append(measure(rows, test, workspace, arguments.preset, seed))
            means.append(np.mean(found, axis=0))
            print_row(name, means[-1])
    print_row("Mean", np.mean(means, axis=0))


if __name__ == "__main__":
    main()
