"""The gate's verdicts in whole runs, beside what a test file says of each model.

python -m benchmarks.gate_runs TRAIN TEST [--worse model.pretrained=none] [--seeds 5]

The default model goes live. Then it is retrained with other seeds, and with the worse settings.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import reviewflow
from benchmarks.gate import read_rows
from reviewflow.features import LABEL, TEXT
from reviewflow.gate.verdict import Verdict
from reviewflow.serving.classifier import Classifier
from reviewflow.settings.schema import parse_assignments
from reviewflow.store.history import History
from reviewflow.workspace import Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--worse", action="append")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    test, worse = read_rows(options.test), options.worse or ["model.pretrained=none"]
    cases = [("live", 0, {})] + [
        (name, seed, changes)
        for name, changes in (("equal", {}), ("worse", parse_assignments(worse)))
        for seed in range(1, options.seeds + 1)
    ]
    with tempfile.TemporaryDirectory() as workspace:
        for name, seed, changes in cases:
            settings = reviewflow.load_settings(overrides=changes | {"training.seed": seed})
            result = reviewflow.run(
                options.train, workspace=workspace, settings=settings, push=name == "live"
            )
            history = History(Workspace.open(workspace))
            outputs = history.outputs(history.run(result.run))
            with Classifier(Path(outputs.export)) as model:
                accuracy = np.mean(model.predict(test[TEXT].tolist()).labels == test[LABEL])
            blessed = Verdict.read(outputs.evaluation).blessed
            print(f"{name}, seed {seed}: {accuracy:.1%} on the test file, {blessed=}", flush=True)


if __name__ == "__main__":
    main()
