"""How often the gate is wrong on a small file, with real texts and real training.

python -m benchmarks.gate DATA... [--rows 1000] [--files 10]

Each file is a random draw from DATA, and other rows of DATA tell how good each model truly is.
Thousands of fits are needed, so the models are logistic regressions on TF-IDF, cross-scored on the
product's folds. One is made worse by hiding more of the words from it. The checks are the real
ones, with default settings. `benchmarks.gate_runs` repeats a few cases through whole runs.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.examples.assignment import dealt_to_folds
from reviewflow.features import LABEL, LENGTH, PROBABILITIES, SPAN, TEXT
from reviewflow.gate.answers import Answered
from reviewflow.gate.baseline import Baseline, Learning
from reviewflow.gate.collapse import collapse
from reviewflow.gate.judge import judge
from reviewflow.gate.mistakes import are_mistakes
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import CURRENT, FAIR, MARGIN, PREDICTED, REFERENCE, RIVAL, Verdict
from reviewflow.model_card import ModelCard
from reviewflow.tasks.kinds import task_of
from reviewflow.tasks.metrics import scores_of

TRUTH_ROWS = 6_000
# Even the best model lacks some words, and each fit lacks others, so equal models still differ.
LEAST_HIDDEN = 0.05
CLOSE_ENOUGH = 0.002
SPAN_ROWS = 100


@dataclass(frozen=True)
class Model:
    accuracy: float
    """On the rows that tell the truth."""
    crossed: np.ndarray
    elsewhere: np.ndarray
    """Its probabilities for those rows."""


class Draw:
    """One small file, and models of any wanted accuracy that are trained on it."""

    def __init__(self, data: pd.DataFrame, rows: int, seed: int) -> None:
        data = data.sample(min(len(data), rows + TRUTH_ROWS), random_state=seed)
        self.rows, others = data[:rows], data[rows:]
        self.others = others[others[LABEL].isin(self.rows[LABEL])]
        self.card = ModelCard(sorted(set(self.rows[LABEL])), None, 0)
        words = TfidfVectorizer(sublinear_tf=True, min_df=2)
        self._inputs = words.fit_transform(self.rows[TEXT]).tocsc()
        self._other_inputs = words.transform(self.others[TEXT]).tocsc()
        self._labels = np.searchsorted(self.card.classes, self.rows[LABEL])
        self._folds = dealt_to_folds(np.arange(rows), self._labels)
        self.random = np.random.default_rng(seed)
        self.best = float(np.mean([self._fit(LEAST_HIDDEN)[0] for _ in range(5)]))
        self.model = cache(self._model)

    def _probabilities(self, rows: np.ndarray, words: np.ndarray, inputs: object) -> np.ndarray:
        fitted = LogisticRegression(C=10, tol=1e-3).fit(
            self._inputs[:, words].tocsr()[rows], self._labels[rows]
        )
        found = np.zeros((inputs.shape[0], len(self.card.classes)))
        found[:, fitted.classes_] = fitted.predict_proba(inputs[:, words])
        return found

    def _fit(self, hidden: float) -> tuple[float, np.ndarray, np.ndarray]:
        words = np.flatnonzero(self.random.random(self._inputs.shape[1]) >= hidden)
        found = self._probabilities(np.arange(len(self.rows)), words, self._other_inputs)
        right = np.take(self.card.classes, found.argmax(1)) == self.others[LABEL]
        return float(right.mean()), words, found

    def _model(self, points: float, attempt: int) -> Model:
        """A new model for each `attempt`, truly this many points below the best."""
        wanted, hidden = self.best - points / 100, LEAST_HIDDEN + 0.05 * points
        while abs((fit := self._fit(hidden))[0] - wanted) > CLOSE_ENOUGH:
            hidden = np.clip(hidden + 2 * (fit[0] - wanted), LEAST_HIDDEN, 0.97)
        accuracy, words, elsewhere = fit
        crossed = np.zeros((len(self.rows), len(self.card.classes)))
        for held in (self._folds == fold for fold in np.unique(self._folds)):
            crossed[held] = self._probabilities(np.flatnonzero(~held), words, self._inputs)[held]
        return Model(accuracy, crossed, elsewhere)

    def answered(self, probabilities: np.ndarray, labels: np.ndarray) -> Answered:
        answers = np.array(self.card.classes, object)[probabilities.argmax(1)]
        return Answered.of(self.card, probabilities, answers, labels)

    def verdict(self, candidate: Model, live: Model, shortfall: float = 0.0) -> Verdict:
        labels = self.rows[LABEL].to_numpy()
        rows = self.rows.assign(**{CURRENT: True, REFERENCE: True, FAIR: True, SPAN: "file"})
        rows[LENGTH], rows[PROBABILITIES] = rows[TEXT].str.len(), list(candidate.crossed)
        for prefix, model in (("", candidate), ("live_", live)):
            answers = self.answered(model.crossed, labels)
            rows = rows.assign(
                **{prefix + n: getattr(answers, n) for n in (PREDICTED, MARGIN, RIVAL)}
            )
        return judge(
            rows,
            scores_of(labels, rows[PREDICTED].to_numpy()),
            GateSettings(),
            learned=Learning(self.card.classes, task_of(self.card)),
            baseline=Baseline(self.card.classes, shortfall=shortfall),
        )

    def let_in(self, live: Model, rows: np.ndarray, labels: np.ndarray) -> bool:
        """Whether screening admits a span of these other rows, with these labels."""
        own_labels = self.rows[LABEL].to_numpy()
        own, found = (
            self.answered(live.crossed, own_labels),
            self.answered(live.elsewhere[rows], labels),
        )
        fallen = collapse(labels, found.predicted, scores_of(own_labels, own.predicted))
        return not fallen or are_mistakes(found, own, len(self.card.classes))


def creep(draw: Draw, step: float = 0.5, retrains: int = 40) -> float:
    """The points that are truly lost when every retrain is `step` worse than the live model."""
    first = live = draw.model(0, 0)
    points, shortfall = 0.0, 0.0
    for attempt in range(retrains):
        candidate = draw.model(points + step, attempt)
        if (verdict := draw.verdict(candidate, live, shortfall)).blessed:
            points, shortfall, live = points + step, verdict.shortfall, candidate
    return 100 * (first.accuracy - live.accuracy)


def equal_retrains(draw: Draw, count: int) -> Iterator[bool]:
    """Whether each of a line of equal retrains is refused. Its shortfall is carried on."""
    live, shortfall = draw.model(0, 0), 0.0
    for attempt in range(1, count + 1):
        verdict = draw.verdict(draw.model(0, attempt), live, shortfall)
        if verdict.blessed:
            live, shortfall = draw.model(0, attempt), verdict.shortfall
        yield not verdict.blessed


def spans(draw: Draw, attempt: int, rows: int = SPAN_ROWS) -> dict[str, bool]:
    live, truth = draw.model(0, attempt), draw.others[LABEL].to_numpy()
    wrong = np.flatnonzero(draw.answered(live.elsewhere, truth).margin < 0)
    some, mistakes = (draw.random.permutation(among)[:rows] for among in (len(truth), wrong))
    classes = np.array(draw.card.classes, object)
    swapped = np.roll(classes, 1)[np.searchsorted(classes, truth[some])]
    return {
        "An ordinary span is set aside": not draw.let_in(live, some, truth[some]),
        "A span of mistakes is set aside": not draw.let_in(live, mistakes, truth[mistakes]),
        "A swapped span is let in": draw.let_in(live, some, swapped),
        "A span with random labels is let in": draw.let_in(
            live, some, draw.random.choice(classes, rows)
        ),
    }


def measure(draws: list[Draw], tries: int = 10) -> dict[str, str]:
    found: dict[str, list[bool]] = defaultdict(list)
    for draw in draws:
        found["An equal retrain is refused"] += equal_retrains(draw, 2 * tries)
        for attempt in range(tries):
            for points in (5, 3):
                verdict = draw.verdict(draw.model(points, attempt), draw.model(0, attempt))
                found[f"A retrain {points} points worse is blessed"].append(verdict.blessed)
            for case, happened in spans(draw, attempt).items():
                found[case].append(happened)
    lost = np.mean([creep(draw) for draw in draws])
    rates = {case: f"{np.mean(trials):.1%}" for case, trials in found.items()}
    return rates | {"Points lost over 40 retrains, each 0.5 worse": f"{lost:.1f}"}


def read_rows(source: str) -> pd.DataFrame:
    corpus = read_corpus([source], DataSettings(), LabelSettings())
    return pd.concat(batch.to_pandas() for batch in corpus.batches()).drop_duplicates(TEXT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--files", type=int, default=10)
    options, columns = parser.parse_args(), {}
    with threadpool_limits(1):
        for source in options.data:
            data = read_rows(source)
            columns[source] = measure([Draw(data, options.rows, n) for n in range(options.files)])
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    main()
