"""How many labels `suggest` needs to match 1,000 random ones, beside plain margin sampling.

python -m benchmarks.suggest DATA [SET...] [--seeds 3] [--cache DIR]

The rounds are simulated. Picks come from the code that `suggest` runs, but the model that learns
from them is the default model's encoder head alone, since hundreds of whole runs would take hours.
Every way starts from the same 100 random rows.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.small_sets import read_rows
from reviewflow.models.pretrained.choice import choose
from reviewflow.models.pretrained.features import LONGEST_WINDOW
from reviewflow.models.pretrained.ridge import fit_ridge
from reviewflow.models.pretrained.settings import PretrainedModel
from reviewflow.monitoring.labelling.likeness import as_one
from reviewflow.monitoring.labelling.picks import affordable, most_candidates, pick_new
from reviewflow.monitoring.labelling.vectors import Vectors
from reviewflow.tasks.kinds import new_task
from reviewflow.tasks.task import Task

# The pool, how much of it is drawn, and the test rows. `suggest` encodes about 2,200 reviews.
SETS = {
    "clinc": ("clinc/train.csv.gz", 15_000, "clinc/test.csv.gz"),
    "imdb": ("imdb/train.csv.gz", 2_700, "small/imdb/test.csv.gz"),
}
ROUND, TO_MATCH, SHOWN = 100, 1_000, (300, 500)
# The small set names the classes that the full one numbers.
_IMDB_NAMES = {"0": "negative", "1": "positive"}
_PENALTY, _RANDOM_DRAWS = 0.3, 20


@dataclass(frozen=True)
class Simulation:
    task: Task
    texts: np.ndarray
    """The pool's, and then the test rows', as are the other arrays."""
    labels: np.ndarray
    points: np.ndarray
    costs: np.ndarray
    pool: int
    budget: float

    @classmethod
    def of(cls, data: Path, name: str, cache: Path) -> "Simulation":
        train, size, test = SETS[name]
        pool, held = read_rows(data / train).sample(size, random_state=0), read_rows(data / test)
        pool["label"] = pool["label"].replace(_IMDB_NAMES)
        texts, labels = (np.r_[pool[column], held[column]] for column in ("text", "label"))
        task = new_task("single", sorted(set(labels)))
        reading = choose(PretrainedModel(), texts[:ROUND].tolist(), TO_MATCH, len(task.classes))
        vectors = Vectors(texts.tolist(), reading, LONGEST_WINDOW, cache / name)
        points = as_one(vectors.points(np.arange(len(texts))))
        return cls(task, texts, labels, points, vectors.costs, size, reading.budget)

    def scores(self, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        targets = self.task.marks(self.task.encode(self.labels[known])) - 1 / len(self.task.classes)
        ridge = fit_ridge(self.points[known], targets.astype(np.float32), known, _PENALTY)
        return np.exp(self.points[asked] @ ridge.points.T - 1) @ ridge.weights

    def accuracy(self, known: np.ndarray) -> float:
        test = np.arange(self.pool, len(self.texts))
        answers = self.scores(known, test).argmax(1)
        return 100 * float(np.mean(answers == self.task.encode(self.labels[test])))

    def at_random(self, known: np.ndarray, rest: np.ndarray) -> np.ndarray:
        return rest[:ROUND]

    def by_margin(self, known: np.ndarray, rest: np.ndarray) -> np.ndarray:
        second, best = np.sort(self.scores(known, rest), 1)[:, -2:].T
        return rest[np.argsort(best - second)[:ROUND]]

    def by_suggest(self, known: np.ndarray, rest: np.ndarray) -> np.ndarray:
        rest = rest[: most_candidates(ROUND)]
        rest = rest[: affordable(self.costs[rest], self.budget, ROUND)]
        rows = np.r_[known, rest]
        texts, points = self.texts[rows].tolist(), self.points[rows]
        return rest[pick_new(self.task, self.labels[known], texts, points, ROUND)[0]]

    def order(self, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).permutation(self.pool)


def report(run: Simulation, way: Callable[..., np.ndarray], goal: float, seeds: int) -> str:
    """Rounds go on until the mean over the seeds has reached the goal."""
    orders = [run.order(seed) for seed in range(seeds)]
    known, curve, needed = [order[:ROUND] for order in orders], {}, None
    for labels in range(2 * ROUND, TO_MATCH + 1, ROUND):
        pairs = zip(known, orders, strict=True)
        known = [np.r_[rows, way(rows, order[~np.isin(order, rows)])] for rows, order in pairs]
        curve[labels] = np.mean([run.accuracy(rows) for rows in known])
        needed = needed or (labels if curve[labels] >= goal else None)
        if needed and labels >= max(SHOWN):
            break
    shown = " | ".join(f"{curve[labels]:.1f}" for labels in SHOWN)
    return f"{shown} | {needed or f'over {TO_MATCH:,}'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS), help="by default all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the vectors here")
    arguments = parser.parse_args()

    print("| Data | 1,000 random labels | Way | 300 labels | 500 labels | Labels to match |")
    print("|---" * 6 + "|")
    with TemporaryDirectory() as scratch:
        for name in arguments.sets:
            run = Simulation.of(arguments.data, name, arguments.cache or Path(scratch))
            draws = [run.accuracy(run.order(seed)[:TO_MATCH]) for seed in range(_RANDOM_DRAWS)]
            goal = float(np.mean(draws))
            ways = {"random": run.at_random, "margin": run.by_margin, "suggest": run.by_suggest}
            for title, way in ways.items():
                figures = report(run, way, goal, arguments.seeds)
                print(f"| {name} | {goal:.1f} | {title} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
