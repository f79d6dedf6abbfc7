"""When a model says that it is not sure, and what can be promised of its other answers."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from reviewflow.section import Section

CONFIDENCE = 0.95
NEVER = 2.0
"""A sureness that no answer reaches."""
NOTHING_KNOWN = -100.0
"""The familiarity of a text of which a model knows nothing at all, such as an empty one."""
# A narrow class is easy to fall outside of, so with many of them more texts are doubted.
_UNFAMILIAR_A_CLASS, _MOST_UNFAMILIAR = 0.005, 0.025
_STEPS = 100


class AbstainSettings(Section):
    precision: float | None = Field(default=None, gt=0, lt=1)
    """The least share of confident answers that must be right."""
    unfamiliar: float | None = Field(default=None, ge=0, lt=0.5)
    """The share of ordinary texts to give up, so as to catch those that are like no training text.
    Unset, 0.005 for each class, up to 0.025. For tags and scales, 0.01."""
    other: str | None = None
    """A class that means "none of these". That answer is never confident."""


def least_familiarity(held_out: np.ndarray, settings: AbstainSettings, classes: int) -> float:
    """New texts like the held-out ones fall below it as often as the settings allow."""
    share = settings.unfamiliar
    share = min(_UNFAMILIAR_A_CLASS * classes, _MOST_UNFAMILIAR) if share is None else share
    known = np.sort(held_out[held_out > NOTHING_KNOWN])
    if not (share and len(known)):
        return NOTHING_KNOWN + 1
    return float(known[max(int(share * (len(known) + 1)) - 1, 0)])


@dataclass(frozen=True)
class Promise:
    precision: float
    least_sureness: float
    answers: int
    """How many of the held-out rows reach that."""


def promise(sureness: np.ndarray, right: np.ndarray, precision: float) -> Promise | None:
    """The lowest threshold at which independent held-out rows prove `precision`, if any does.

    Thresholds are tested from high to low until one fails, so the chance of ending on a bad one is
    that of a single test. The first is where the sureness alone, with no look at the labels,
    expects the clearest pass. Starting at the very top would fail for want of rows.
    """
    from scipy.special import bdtrc

    order = np.argsort(-sureness, kind="stable")
    sureness, hits = sureness[order], np.cumsum(right[order])
    steps = np.linspace(0, len(order) - 1, _STEPS).astype(int)[: len(order) and None]
    counts = np.unique(np.searchsorted(-sureness, -sureness[steps], side="right"))
    counts = counts[precision**counts <= 1 - CONFIDENCE]
    if not len(counts):
        return None
    expected = np.cumsum(sureness - precision, dtype=np.float64)[counts - 1] / np.sqrt(counts)
    counts = counts[expected.argmax() :]
    proved = bdtrc(hits[counts - 1] - 1, counts, precision) <= 1 - CONFIDENCE
    passed = counts[np.logical_and.accumulate(proved)]
    if not len(passed):
        return None
    return Promise(precision, float(sureness[passed[-1] - 1]), int(passed[-1]))


def best_promise(sureness: np.ndarray, right: np.ndarray, below: float) -> Promise | None:
    """The highest whole percentage under `below` that could be asked for instead."""
    lower = (percent / 100 for percent in range(99, 0, -1) if percent / 100 < below)
    return next(filter(None, (promise(sureness, right, each) for each in lower)), None)
