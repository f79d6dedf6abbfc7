"""Answers of known accuracy, for trying each check by itself."""

import numpy as np
import pandas as pd

from reviewflow.gate.baseline import Learning
from reviewflow.gate.judge import judge
from reviewflow.gate.settings import GateSettings
from reviewflow.tasks import metrics
from reviewflow.tasks.single import SingleLabel

CLASSES = np.array(["negative", "positive"], object)
LIVE_ACCURACY = 0.88
# Two fits of one recipe also differ by chance: this share of rows flips each way.
CHURN = 0.025


def made_up_rows(random, count, loss=0.0):
    """Gate rows, a quarter of them new, on which the candidate is truly `loss` less accurate."""
    draw, truth = random.random(count), random.integers(2, size=count)
    right = (draw >= CHURN + loss) & (draw < LIVE_ACCURACY + CHURN)
    old = random.random(count) < 0.75
    return pd.DataFrame(
        {
            "label": CLASSES[truth],
            "predicted": CLASSES[np.where(right, truth, 1 - truth)],
            "live_predicted": CLASSES[np.where(draw < LIVE_ACCURACY, truth, 1 - truth)],
            "length": random.lognormal(6.5, 0.8, count).astype(int),
            "span": np.where(old, "old", "new"),
            "reference": old,
            "current": True,
            "fair": True,
        }
    )


def scores_of(rows):
    return metrics.scores_of(rows.label.to_numpy(), rows.predicted.to_numpy())


def verdict_on(rows, baseline, gate=None):
    """Every answer is taken to be a sure one."""
    for prefix in ("", "live_"):
        answers = rows[prefix + "predicted"]
        sure = {"margin": np.where(answers == rows.label, 1.0, -1.0), "rival": answers}
        rows = rows.assign(**{prefix + name: values for name, values in sure.items()})
    learned = Learning(set(rows.label), SingleLabel(classes=sorted(set(rows.label))))
    return judge(rows, scores_of(rows), gate or GateSettings(), learned=learned, baseline=baseline)
