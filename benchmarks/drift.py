"""How often `monitor` raises the alarm on 1,000 texts: of the model's own source, and with a tenth
from another.

python -m benchmarks.drift DATA WORK [CASE...] [--peer PYTHON]

Each case trains a model on about 1,000 rows, and keeps it in WORK. Traffic is drawn from test
files. The model answers each text once, and the
trials read those answers as `monitor` reads logged ones. PYTHON, which has Evidently, is given
the same training texts, and the first ten trials of each row. Evidently 0.7 needs pandas 2.
"""

import argparse
import json
import pickle
import random
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reviewflow.features import CHOSEN, CONFIDENT, FAMILIARITY, LABEL, PROBABILITIES, SCORE
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.answering import Answerer
from reviewflow.monitoring.known import known_to
from reviewflow.monitoring.logged import Seen, Stretch, Traffic
from reviewflow.monitoring.sampling import Sample
from reviewflow.monitoring.watch import Watch
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.tensors import strings
from reviewflow.store.history import History
from reviewflow.store.versions import live_version
from reviewflow.workspace import Workspace

TEXTS, STRAYS = 1000, 100
_OWN_POOL, _STRAY_POOL = 2500, 400
_PEER_TRIALS = 10


@dataclass(frozen=True)
class Case:
    train: str
    test: str
    strays: tuple[str, ...]
    flags: tuple[str, ...] = ()
    rows: int = 1000


def _small(*names: str) -> tuple[str, ...]:
    return tuple(f"small/{name}/test.csv.gz" for name in names)


CASES = {
    "clinc": Case(
        "small/clinc/train.csv.gz",
        "clinc/test.csv.gz",
        ("clinc/out-of-scope.csv.gz", *_small("trec")),
        rows=1500,
    ),
    "goemotions": Case(
        "goemotions/train.csv.gz", "goemotions/test.csv.gz", _small("emotion", "sst2")
    ),
    "sst5": Case("sst5/train.csv.gz", "sst5/test.csv.gz", _small("agnews", "emotion")),
    "nsmc": Case("nsmc/ratings_train.txt", "nsmc/ratings_test.txt", _small("chinese")),
    "agnews": Case("small/agnews/train.csv.gz", *_small("agnews"), _small("sst2", "trec")),
    "imdb": Case(
        "small/imdb/train.csv.gz",
        "imdb/test.csv.gz",
        _small("agnews", "sst2"),
        ("--set=model.pretrained=none",),
    ),
}


def sample_of(file: Path, count: int) -> pd.DataFrame:
    rows = pd.read_csv(file, sep="\t" if file.suffix == ".txt" else ",", dtype=str, na_filter=False)
    rows = rows.rename(columns={"document": "text"}).filter(["text", "label", "labels"])
    return rows.sample(min(count, len(rows)), random_state=0)


def trained(rows: pd.DataFrame, folder: Path, flags: tuple[str, ...] = ()) -> Workspace:
    if not Workspace(folder / "workspace").model_names():
        folder.mkdir(parents=True, exist_ok=True)
        rows.to_csv(folder / "train.csv", index=False)
        training = ["run", folder / "train.csv", "--workspace", folder / "workspace", *flags]
        subprocess.run(
            [sys.executable, "-m", "reviewflow.cli", *training], check=True, stdout=sys.stderr
        )
    return Workspace.open(folder / "workspace")


def answered(export: Path, texts: list[str]) -> list[Seen]:
    with chatter_to(None), Classifier(export) as classifier:
        answers = classifier.predict(texts)
    outputs = {
        LABEL: strings(map(str.encode, answers.labels)),
        SCORE: answers.scores,
        PROBABILITIES: answers.probabilities,
        CONFIDENT: answers.confident,
        FAMILIARITY: answers.familiarity,
    } | ({} if answers.chosen is None else {CHOSEN: answers.chosen})
    return [
        Seen(text, row, 1, {name: value[row : row + 1] for name, value in outputs.items()})
        for row, text in enumerate(texts)
    ]


def trials_of(pools: dict[str, list[Seen]], own: str, count: int) -> dict[str, list[list[Seen]]]:
    """By the strays' source, or "" for none. A test file of 1,000 rows gives one trial of those."""
    draws, usual = random.Random(1), pools[own]
    clean = 4 * count if len(usual) > TEXTS else 1
    return {"": [draws.sample(usual, TEXTS) for _ in range(clean)]} | {
        source: [
            draws.sample(usual, TEXTS - STRAYS) + draws.sample(pool, STRAYS) for _ in range(count)
        ]
        for source, pool in pools.items()
        if source != own
    }


def measure(data: Path, folder: Path, case: Case, count: int, peer: str | None) -> list[list[str]]:
    rows = sample_of(data / case.train, case.rows)
    workspace = trained(rows, folder, case.flags)
    version = live_version(History(workspace), "reviews")
    card = ModelCard.read(version.export)
    if not (cache := folder / "answers.pickle").exists():
        sizes = {case.test: _OWN_POOL} | dict.fromkeys(case.strays, _STRAY_POOL)
        texts = {file: sample_of(data / file, size).text.tolist() for file, size in sizes.items()}
        cache.write_bytes(pickle.dumps({f: answered(version.export, t) for f, t in texts.items()}))
    trials = trials_of(pickle.loads(cache.read_bytes()), case.test, count)
    watch = Watch(known_to(workspace, version, card), card, Answerer(version.export, card, {1}))

    def alarm(seen: list[Seen]) -> bool:
        sample, draws = Sample[Seen](TEXTS), random.Random(0)
        for one in seen:
            sample.offer(draws.random(), one)
        return watch.report("reviews", 1, Traffic(Stretch(sample, rows=TEXTS))).drifted

    table = []
    for source, batches in trials.items():
        started = time.process_time()
        alarms = sum(map(alarm, batches))
        row = [folder.name, source or "none", len(batches), alarms]
        row.append(f"{(time.process_time() - started) / len(batches):.2f}")
        if peer:
            job = [
                rows.text.tolist(),
                *([one.text for one in seen] for seen in batches[:_PEER_TRIALS]),
            ]
            command = [peer, "-m", "benchmarks.drift_peer"]
            row += json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))
        table.append(list(map(str, row)))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--trials", type=int, default=10, help="with strays; four times without")
    given = parser.parse_args()
    print("| Model | A tenth from | Trials | Alarms | CPU-s each | Evidently's | CPU-s each |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in given.cases:
        for row in measure(given.data, given.work / name, CASES[name], given.trials, given.peer):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
