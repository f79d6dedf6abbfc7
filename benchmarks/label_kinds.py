"""Tags, a scale and abstention, through `run` and `evaluate`.

python -m benchmarks.label_kinds DATA [many-tags] [tags] [scale] [out-of-scope] [promise]

DATA holds goemotions/, sst5/, clinc/ and small/. It prints a line of JSON for each measure.
benchmarks/label_kind_peers.py measures the peers on the same files.
"""

import argparse
import json
import resource
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.presets import children_cpu_seconds, reviewflow
from benchmarks.small_sets import GIVEN_UP, caught, files_of, read_rows
from reviewflow.serving.classifier import Classifier
from reviewflow.tasks import abstention

_PRECISION, _DEALS = 0.9, 500
_PROMISED_SETS = ("clinc", "sst2", "emotion")
_TAG_SIZES = ((6_000, 50), (6_000, 500), (24_000, 500))
Figures = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    options: list[str]
    runs: int

    def train(self, name: str, file: Path, *settings: str) -> tuple[Path, dict[str, Any]]:
        workspace, started = self.folder / name, children_cpu_seconds()
        options = [*self.options, *(f"--set={setting}" for setting in settings)]
        run = reviewflow("run", file, "--workspace", workspace, *options)
        if run["outcome"] not in ("pushed", "unchanged"):
            raise SystemExit(f"{file}: {' '.join(run['reasons'])}")
        return workspace, {"run_cpu_seconds": round(children_cpu_seconds() - started)}

    def scores(self, name: str, keys: tuple[str, ...], *settings: str) -> Figures:
        train, test = files_of(self.data, f"{name}/")
        workspace, cost = self.train(name, train, *settings)
        found = reviewflow("evaluate", test, "--workspace", workspace)
        yield {key: found[key] for key in ("kind", *keys, "calibration_error")} | cost


def tags(bench: Bench) -> Figures:
    return bench.scores("goemotions", ("macro_f1", "micro_f1"))


def scale(bench: Bench) -> Figures:
    return bench.scores("sst5", ("mae", "mae_interval", "accuracy"), "gate.metric=mae")


def out_of_scope(bench: Bench) -> Figures:
    """No query that is out of scope is trained on, or sets a threshold."""
    train, test = files_of(bench.data, "clinc/")
    workspace, cost = bench.train("clinc", train)
    rows, strangers = read_rows(test), read_rows(test.with_name("out-of-scope.csv.gz"))
    with Classifier(workspace / "serving/reviews/1") as model:
        inside, outside = (model.predict(each.text.tolist()) for each in (rows, strangers))
    yield cost | {
        "accuracy": np.mean(rows.label == inside.labels),
        "not_confident": {
            "in scope": np.mean(~inside.confident),
            "out": np.mean(~outside.confident),
        },
        f"caught_giving_up_{GIVEN_UP}": {
            "by familiarity": caught(inside.familiarity, outside.familiarity),
            "by score": caught(inside.scores, outside.scores),
        },
    }


def promise(bench: Bench) -> Figures:
    """A run on each set and its answers to the test file. Further runs deal both files' rows anew.

    Runs are dear, so each one's held-out and test answers are also pooled and dealt anew many
    times, with the product's own rule choosing a threshold on one half for the other.
    """
    for name in _PROMISED_SETS:
        parts = [read_rows(file) for file in files_of(bench.data, name)]
        whole, resampled = [], []
        for seed in range(bench.runs):
            rows = pd.concat(parts).sample(frac=1, random_state=seed) if seed else pd.concat(parts)
            held_out, new = _answers(bench, f"{name}-{seed}", rows, len(parts[0]))
            whole.append(_outcome(new, new.confident))
            resampled += [_dealt_anew(pd.concat([held_out, new]), deal) for deal in range(_DEALS)]
        for kind, trials in {"runs": whole, "resampled": resampled}.items():
            precision, coverage, best = np.array(trials).T
            yield {
                "set": name,
                kind: len(trials),
                "held": np.mean(precision >= _PRECISION),
                "precision": precision.mean(),
                "coverage": coverage.mean(),
                "best_in_hindsight": best.mean(),
                "within_15_points": np.mean(best - coverage <= 0.15),
            }


def _answers(bench: Bench, name: str, rows: pd.DataFrame, trained: int) -> list[pd.DataFrame]:
    train, test = bench.folder / f"{name}.csv", rows[trained:]
    rows[:trained].to_csv(train, index=False)
    workspace, _ = bench.train(name, train, f"abstain.precision={_PRECISION}")
    with Classifier(workspace / "serving/reviews/1") as model:
        found = model.predict(test.text.tolist())
    columns = {
        "score": found.scores,
        "familiarity": found.familiarity,
        "confident": found.confident,
    }
    answered = pd.read_parquet(next(workspace.rglob("scores.parquet")))
    both = answered, test.assign(predicted=found.labels, **columns)
    return [each[list(columns)].assign(right=each.label == each.predicted) for each in both]


def _dealt_anew(rows: pd.DataFrame, seed: int) -> tuple[float, float, float]:
    rows = rows.sample(frac=1, random_state=seed)
    known, new = rows[: len(rows) // 2].query("familiarity >= 0"), rows[len(rows) // 2 :]
    found = abstention.promise(known.score.to_numpy(), known.right.to_numpy(), _PRECISION)
    least = found.least_sureness if found else abstention.NEVER
    return _outcome(new, (new.familiarity >= 0) & (new.score >= least))


def _outcome(rows: pd.DataFrame, confident: pd.Series) -> tuple[float, float, float]:
    """The precision and coverage, and the most coverage that any threshold would have had."""
    right = rows.right.to_numpy()
    hits = right[np.argsort(-rows.score.to_numpy())].cumsum()
    enough = np.flatnonzero(hits >= _PRECISION * np.arange(1, len(rows) + 1))
    precision = right[confident.to_numpy()].mean() if confident.any() else 1.0
    return precision, confident.mean(), (enough.max(initial=-1) + 1) / len(rows)


def many_tags(bench: Bench) -> Figures:
    """Made-up tags: each of a number of fairly common words is a tag of the texts that hold it."""
    texts = read_rows(files_of(bench.data, "goemotions/")[0]).text
    words = texts.str.lower().str.findall("[a-z]{3,}").map(set)
    common = words.explode().value_counts().index[100:]
    for rows, count in _TAG_SIZES:
        names, file = set(common[:count]), bench.folder / "many.csv"
        labels = ["|".join(sorted(names & held)) for held in words[:rows]]
        pd.DataFrame({"text": texts[:rows], "labels": labels}).to_csv(file, index=False)
        _, cost = bench.train(f"many-{rows}-{count}", file, "model.pretrained=none")
        # The sizes rise, so the largest child so far is this run.
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        yield {"rows": rows, "tags": count, "peak_gb": round(peak, 1)} | cost


_MEASURES = {
    "many-tags": many_tags,
    "tags": tags,
    "scale": scale,
    "out-of-scope": out_of_scope,
    "promise": promise,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", default=list(_MEASURES), help="by default all")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--runs", type=int, default=1, help="of each set, for `promise`")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the workspaces here")
    arguments = parser.parse_args()
    options = ["--preset", arguments.preset, *(f"--set={one}" for one in arguments.set)]
    with TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, arguments.keep or Path(scratch), options, arguments.runs)
        for name in arguments.measures:
            for figures in _MEASURES[name](bench):
                print(json.dumps({"measure": name} | figures, default=float), flush=True)


if __name__ == "__main__":
    main()
