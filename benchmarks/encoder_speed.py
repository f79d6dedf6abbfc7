"""The default model's speed on small data, as ratios to its peers, measured side by side.

python -m benchmarks.encoder_speed DATA [SET...] [--python PEERS] [--only run|scoring]

PEERS is a Python that can run benchmarks/encoder_peers.py. Download the encoders first, by running
each side once. `run` takes about 3 minutes, and `scoring` of all the sets about 25.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.presets import reviewflow
from benchmarks.small_sets import SETS, files_of, read_rows
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.serving.classifier import Classifier
from reviewflow.workspace import Workspace

_SETFIT_STEPS = 20
_BATCHES = (8, 32, 128)


def peer(python: str, *arguments: object) -> tuple[dict[str, Any], float]:
    """What it found for one set, and the seconds of its whole process."""
    command, started = [python, "-m", "benchmarks.encoder_peers"], time.perf_counter()
    done = subprocess.run([*command, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1]), time.perf_counter() - started


def whole_run(data: Path, python: str) -> None:
    with TemporaryDirectory() as workspace:
        started = time.perf_counter()
        reviewflow("run", files_of(data, "sst2")[0], "--workspace", workspace)
        ours = time.perf_counter() - started
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    _, script = peer(python, data, "sst2", "--batches")
    found, setfit = peer(
        python, data, "sst2", "--peer=setfit", f"--steps={_SETFIT_STEPS}", "--batches"
    )
    setfit += found["spared_seconds"]
    print(f"A run on sst2: {ours:.1f} s; its largest process takes {gigabytes:.1f} GB.")
    print(f"sentence-transformers: {script:.1f} s. Ours is {ours / script:.2f} times as long.")
    print(f"SetFit, extrapolated: {setfit:.0f} s. Ours is {setfit / ours:.1f} times faster.")


def scoring(data: Path, python: str, sets: list[str], root: Path) -> None:
    """With both models loaded, and the peer at the best of three batch sizes."""
    print("| Data | Ours, s | Peer, s | Accuracy | Peer's |\n" + "|---" * 5 + "|")
    totals = np.zeros(2)
    for name in sets:
        train, test = files_of(data, name)
        if not (root / name).exists():
            reviewflow("run", train, "--workspace", root / name)
        rows = read_rows(test)
        with Classifier(Workspace.open(root / name).export(DEFAULT_MODEL_NAME)) as model:
            model.predict(["to warm up"])
            started = time.perf_counter()
            right = np.mean(model.predict(rows.text.tolist()).labels == rows.label)
            ours = time.perf_counter() - started
        found, _ = peer(python, data, name, "--batches", *_BATCHES)
        totals += ours, found["scoring_seconds"]
        cells = ours, found["scoring_seconds"], 100 * right, 100 * found["accuracy"]
        print(f"| {name} | {' | '.join(f'{cell:.1f}' for cell in cells)} |", flush=True)
    print(f"\nIn all, ours is {totals[1] / totals[0]:.2f} times faster.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS, help="for scoring; by default all")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--only", choices=["run", "scoring"])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="use and leave workspaces here")
    arguments = parser.parse_args()

    if arguments.only != "scoring":
        whole_run(arguments.data, arguments.python)
    if arguments.only != "run":
        with TemporaryDirectory() as scratch:
            root = arguments.keep or Path(scratch)
            scoring(arguments.data, arguments.python, arguments.sets, root)


if __name__ == "__main__":
    main()
