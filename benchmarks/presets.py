"""Each classic preset's accuracy on an official test file, through the command line.

python -m benchmarks.presets DATA [PRESET...]    # DATA holds imdb/, nsmc/ and reuters/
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

from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.model_card import ModelCard
from reviewflow.workspace import Workspace

FILES = {
    "IMDB": ("imdb/train.csv.gz", "imdb/test.csv.gz"),
    "NSMC": ("nsmc/ratings_train.txt", "nsmc/ratings_test.txt"),
    "Reuters": ("reuters/train.csv.gz", "reuters/test.csv.gz"),
}
# The data of each recipe, and the accuracy published for it.
RECIPES = {
    "lstm": ("IMDB", 87.4),
    "lstm-dropout": ("IMDB", 87.35),
    "conv-lstm": ("IMDB", None),
    "bag-of-words": ("IMDB", 89.0),
    "mlp": ("IMDB", None),
    "mlp-topics": ("Reuters", 77.7),
    "embedding-linear": ("IMDB", None),
    "stacked-bilstm": ("NSMC", 79.0),
}


def reviewflow(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "reviewflow.cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(preset: str, data: Path, workspace: Path) -> str:
    name, published = RECIPES[preset]
    train, test = (data / file for file in FILES[name])
    wall, cpu = time.perf_counter(), children_cpu_seconds()
    reviewflow("run", train, "--preset", preset, "--workspace", workspace)
    wall, cpu = time.perf_counter() - wall, children_cpu_seconds() - cpu
    accuracy = reviewflow("evaluate", test, "--workspace", workspace)["accuracy"]
    card = ModelCard.read(Workspace.open(workspace).export(DEFAULT_MODEL_NAME))
    return (
        f"| `{preset}` | {name} | {card and card.parameters:,} | {100 * accuracy:.1f} "
        f"| {published or ''} | {wall:.0f} | {cpu:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("presets", nargs="*", default=list(RECIPES), help="by default all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the workspaces here")
    arguments = parser.parse_args()

    print("| Preset | Data | Parameters | Accuracy | Published | Run, s | CPU, s |")
    print("|---|---|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for preset in arguments.presets:
            workspace = (arguments.keep or Path(scratch)) / preset
            print(measure(preset, arguments.data, workspace), flush=True)


if __name__ == "__main__":
    main()
