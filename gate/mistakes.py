"""Tells a file of a model's mistakes, rightly labelled, from swapped labels and from junk.

The model disagrees with all three. But it is unsure when it errs, and its runner-up is then often
right. Of swapped rows it is as sure as ever, and with junk it agrees as often as chance has it.
"""

import numpy as np

from reviewflow.gate.answers import Answered
from reviewflow.tasks.metrics import z_score

_CONFIDENCE = 0.99
_FEWEST_OWN_MISTAKES = 3
# Finding no agreement at all where this much was due is beyond luck.
_TELLING_AGREEMENTS = 6
# Among its own misses, from the widest at 0 to the nearest at 1.
_LEAST_RANK_OF_MISSES = 0.3


def are_mistakes(found: Answered, own: Answered, classes: int) -> bool:
    """`own` are the model's answers to the rows that it was blessed on."""
    wrong, own_wrong = found.margin < 0, own.margin < 0
    if own_wrong.sum() < _FEWEST_OWN_MISTAKES or own_wrong.all():
        return False
    by_chance = (1 - found.score).sum() / (classes - 1)
    if classes == 2 and wrong.all() and by_chance >= _TELLING_AGREEMENTS:
        return True

    scale = np.sort(np.abs(own.margin))
    sureness, own_sureness = (
        np.searchsorted(scale, np.abs(answers.margin)) / len(scale) for answers in (found, own)
    )
    erring, right = own_sureness[own_wrong].mean(), own_sureness[~own_wrong].mean()

    spread = z_score(_CONFIDENCE) * own_sureness.std()
    disputed, agreed = sureness[wrong], sureness[~wrong]
    unsure = disputed.mean() <= min((erring + right) / 2, right - spread / np.sqrt(len(disputed)))
    # Rows that it agrees with must be rare, or else ordinary ones, of which it is clearly surer.
    picked = len(agreed) <= by_chance / 2 or (
        agreed.mean() - disputed.mean() > spread * np.sqrt(1 / len(agreed) + 1 / len(disputed))
    )
    second = (1 / (classes - 1) + own.near_miss[own_wrong].mean()) / 2
    return bool(unsure and picked and found.near_miss[wrong].mean() >= second - 1e-9)


def are_mistakes_of_tags(found: Answered, own: Answered) -> bool:
    """A wrong set of tags is mostly a near miss. Swapped or junk tags are missed by far more."""
    misses, usual = found.margin[found.margin < 0], np.sort(own.margin[own.margin < 0])
    if len(usual) < _FEWEST_OWN_MISTAKES or not len(misses):
        return False
    return bool(np.searchsorted(usual, misses).mean() >= _LEAST_RANK_OF_MISSES * len(usual))
