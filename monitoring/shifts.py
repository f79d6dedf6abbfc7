"""Drift that shows in a model's answers: it knows the texts less, or says other things."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import hypergeom

from reviewflow.monitoring.answering import Signals

LOW_SHARE = 0.05
FALSE_ALARMS = 0.0005
"""For each of the four signs."""
# Held-out answers come from a fit on fewer rows, so a small difference means nothing.
_LEAST_RISE, _LEAST_CHANGE = 0.03, 0.15


def low(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values < np.quantile(known, LOW_SHARE)


def shifts(known: Signals, traffic: Signals, classes: Sequence[str]) -> Iterator[str]:
    """A sentence for each. The traffic must hold no text twice."""
    signs = {
        "answers are not confident": (~known.confident, ~traffic.confident),
        "answers have a low score": (
            low(known.sureness, known.sureness),
            low(known.sureness, traffic.sureness),
        ),
    }
    usual = known.familiarity[~np.isnan(known.familiarity)]
    if len(usual):
        signs["texts are far from what the model knows"] = (
            low(usual, usual),
            low(usual, traffic.familiarity),
        )
    for sign, (before, now) in signs.items():
        if now.mean() - before.mean() >= _LEAST_RISE and _chance(before, now) < FALSE_ALARMS:
            yield f"{now.mean():.1%} of the {sign}, against {before.mean():.1%} at the gate."

    changes = traffic.marks.mean(0) - known.marks.mean(0)
    for column in np.argsort(-changes)[np.abs(np.sort(-changes)) >= _LEAST_CHANGE]:
        before, now = known.marks[:, column], traffic.marks[:, column]
        if min(_chance(before, now), _chance(~before, ~now)) < FALSE_ALARMS / len(classes) / 2:
            yield (
                f"{now.mean():.1%} of the answers say {classes[column]!r}, against "
                f"{before.mean():.1%} at the gate."
            )
            return


def _chance(before: np.ndarray, now: np.ndarray) -> float:
    """Of so many being true now, by Fisher's exact test."""
    total = len(before) + len(now)
    return float(hypergeom.sf(now.sum() - 1, total, before.sum() + now.sum(), len(now)))
