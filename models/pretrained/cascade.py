"""Asks the encoders only about texts that the quick members are unsure of, and blends them all."""

from dataclasses import dataclass

import numpy as np

from reviewflow.models.training.mixing import fit_mix
from reviewflow.models.training.truth import Truth
from reviewflow.tasks.ops import NUMPY, Array, Ops
from reviewflow.tasks.task import Task

ALWAYS = 2.0
"""A threshold that no probability reaches."""

# Where small data sets put the weights of the quick blend, and of all the heads together.
_QUICK_WEIGHT, _HEADS_WEIGHT, _SPREAD = 0.4, 0.85, 0.2
# The share of right answers that may be given up for not asking.
_LOSS_ALLOWED = 0.001
_FEWEST_TO_JUDGE_BY = 200
# Held-out rows share their authors with the training rows, which flatters the quick members. So
# this share of the texts is asked about in any case, if that can be afforded.
_LEAST_ASKED = 0.3


@dataclass(frozen=True)
class Cascade:
    weights: np.ndarray
    """Of the quick blend's logits, and then of each head's."""
    bias: np.ndarray
    task: Task
    threshold: float = ALWAYS
    """The encoders are asked if the quick blend is less sure than this."""

    def blended(self, quick: np.ndarray, heads: list[np.ndarray]) -> np.ndarray:
        logits = np.tensordot(self.weights, [self.task.logits(quick), *heads], 1) + self.bias
        return self.task.probabilities(logits).astype(np.float32)

    def asks(self, quick: Array, ops: Ops = NUMPY) -> Array:
        return _sureness(self.task, quick, ops) < self.threshold


def fit_cascade(quick: np.ndarray, heads: list[np.ndarray], truth: Truth) -> Cascade:
    """From held-out rows' quick probabilities and heads' logits. It asks about every text."""
    centre = np.r_[_QUICK_WEIGHT, np.full(len(heads), _HEADS_WEIGHT / len(heads)), 0]
    spreads = np.full(len(centre), _SPREAD)
    weights, bias = fit_mix([truth.task.logits(quick), *heads], truth, centre, spreads)
    return Cascade(weights[:-1], bias, truth.task)


def threshold_for(
    task: Task,
    quick: np.ndarray,
    blended: np.ndarray,
    favour: np.ndarray,
    all_quick: np.ndarray,
    most_asked: float,
) -> float:
    """`favour` are the answer weights, so that missing a rare class counts as it does in the
    decision. `all_quick` are the quick blend's probabilities for all held-out rows, encoded or not.

    What not asking would lose is reckoned from the blend's own probabilities, which are much
    steadier than a count of mistakes.
    """
    threshold = ALWAYS
    own, sureness = _sureness(task, quick, NUMPY), _sureness(task, all_quick, NUMPY)
    if len(quick) >= _FEWEST_TO_JUDGE_BY:
        losses = task.regret(blended, favour, task.answers(quick, favour))
        surest = np.argsort(-own, kind="stable")
        spared = np.searchsorted(np.cumsum(losses[surest]), _LOSS_ALLOWED * len(quick))
        needed = own[surest[spared - 1]] if spared else ALWAYS
        threshold = max(needed, np.quantile(sureness, _LEAST_ASKED))
    if most_asked < 1 and len(sureness):
        threshold = min(threshold, np.quantile(sureness, most_asked))
    return float(threshold)


def _sureness(task: Task, probabilities: Array, ops: Ops) -> Array:
    return task.sureness(probabilities, None, ops)
