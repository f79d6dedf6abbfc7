"""How often the gate is wrong, by simulation: its real checks on made-up answers.

python -m benchmarks.gate [--trials 400]
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

from reviewflow.features import LABEL, LENGTH, SPAN
from reviewflow.gate.baseline import Baseline
from reviewflow.gate.collapse import collapse
from reviewflow.gate.judge import judge
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import CURRENT, FAIR, LIVE_PREDICTED, PREDICTED, REFERENCE, Verdict
from reviewflow.tasks.metrics import scores_from_counts
from reviewflow.tasks.scores import Scores

CLASSES = np.array(["negative", "positive"])
LIVE_ACCURACY = 0.88
# Two fits of one recipe also differ by chance: this share of rows flips each way.
CHURN = 0.025


def made_up_rows(random: np.random.Generator, count: int, loss: float = 0.0) -> pd.DataFrame:
    """Gate rows, a quarter of them new, on which the candidate is truly `loss` less accurate."""
    draw = random.random(count)
    live_right = draw < LIVE_ACCURACY
    right = (draw >= CHURN + loss) & (draw < LIVE_ACCURACY + CHURN)
    truth = random.integers(2, size=count)
    old = random.random(count) < 0.75
    return pd.DataFrame(
        {
            LABEL: CLASSES[truth],
            PREDICTED: CLASSES[np.where(right, truth, 1 - truth)],
            LIVE_PREDICTED: CLASSES[np.where(live_right, truth, 1 - truth)],
            LENGTH: random.lognormal(6.5, 0.8, count).astype(int),
            SPAN: np.where(old, "old", "new"),
            REFERENCE: old,
            CURRENT: True,
            FAIR: True,
        }
    )


def scores_of(rows: pd.DataFrame, answers: str = PREDICTED) -> Scores:
    hits = Counter(rows[LABEL][rows[LABEL] == rows[answers]])
    return scores_from_counts(hits, Counter(rows[LABEL]), Counter(rows[answers]))


def verdict_on(
    rows: pd.DataFrame, baseline: Baseline | None, gate: GateSettings | None = None
) -> Verdict:
    learned = set(rows[LABEL])
    return judge(rows, scores_of(rows), gate or GateSettings(), learned=learned, baseline=baseline)


def _retrain_refused(random: np.random.Generator, count: int, loss: float) -> bool:
    return not verdict_on(made_up_rows(random, count, loss), Baseline(list(CLASSES))).blessed


def _guesser_refused(random: np.random.Generator, count: int) -> bool:
    rows = made_up_rows(random, count)
    return not verdict_on(rows.assign(**{PREDICTED: random.choice(CLASSES, count)}), None).blessed


def _span_set_aside(random: np.random.Generator, count: int, accuracy: float) -> bool:
    own = scores_of(made_up_rows(random, count), LIVE_PREDICTED)
    truth = random.integers(2, size=count)
    answers = np.where(random.random(count) < accuracy, truth, 1 - truth)
    return collapse(CLASSES[truth], CLASSES[answers], own) is not None


def creep(random: np.random.Generator, count: int, step: float = 0.005, steps: int = 40) -> float:
    """The true loss that goes live when every retrain is `step` worse than the live model."""
    rows = made_up_rows(random, count)
    truth, hardness = (rows[LABEL] == CLASSES[1]).to_numpy(int), random.random(count)

    def answers(loss: float) -> np.ndarray:
        # Each model errs on the hardest rows, and by chance on some that lie near its limit.
        right = hardness + random.uniform(-3 * CHURN, 3 * CHURN, count) < LIVE_ACCURACY - loss
        return CLASSES[np.where(right, truth, 1 - truth)]

    lost, shortfall, live = 0.0, 0.0, answers(0.0)
    for _ in range(steps):
        rows = rows.assign(**{PREDICTED: answers(lost + step), LIVE_PREDICTED: live})
        verdict = verdict_on(rows, Baseline(list(CLASSES), shortfall=shortfall))
        if verdict.blessed:
            lost, shortfall, live = lost + step, verdict.shortfall, rows[PREDICTED].to_numpy()
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, sizes = parser.parse_args().trials, (100, 500, 2_500)
    random = np.random.default_rng(0)
    cases = {
        "Equal retrain refused": lambda n: _retrain_refused(random, n, 0.0),
        "Retrain 3 points worse blessed": lambda n: not _retrain_refused(random, n, 0.03),
        "Retrain 5 points worse blessed": lambda n: not _retrain_refused(random, n, 0.05),
        "Retrain 10 points worse blessed": lambda n: not _retrain_refused(random, n, 0.1),
        "Guessing first model blessed": lambda n: not _guesser_refused(random, n),
        "Span 8 points harder set aside": lambda n: _span_set_aside(random, n, 0.8),
        "Junk span let in": lambda n: not _span_set_aside(random, n, 0.5),
        "Swapped span let in": lambda n: not _span_set_aside(random, n, 0.12),
    }
    print(
        "| Rows | " + " | ".join(f"{size:,}" for size in sizes) + " |\n|---|" + "---|" * len(sizes)
    )
    for name, wrong in cases.items():
        rates = (np.mean([wrong(size) for _ in range(trials)]) for size in sizes)
        print(f"| {name} | " + " | ".join(f"{r:.1%}" for r in rates) + " |")
    losses = (np.mean([creep(random, size) for _ in range(trials // 40)]) for size in sizes)
    title = "Points lost after 40 retrains that are each 0.5 worse"
    print(f"| {title} | " + " | ".join(f"{100 * loss:.1f}" for loss in losses) + " |")


if __name__ == "__main__":
    main()
