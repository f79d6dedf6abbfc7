"""Which unlabelled texts would teach the most.

Kernel ridge regression knows how much a label for one text would settle about each other text,
whatever that label turns out to be. Each pick is the text that settles most about the close calls,
given the labelled rows and the picks before it. So picks are unsure, typical and unlike each other.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import scipy.linalg

from reviewflow.monitoring.labelling.likeness import grams, likeness
from reviewflow.tasks.task import Task

# Chosen on other rows than those that benchmarks/suggest.py scores.
_PENALTY, _SAY_OF_GRAMS = 0.3, 0.15
# From ridge scores to logits, over the root of the classes, as small data sets have it.
_SHARPNESS, _MOST_RIVALS = 3.3, 16
# Ridge scores shrink toward 0, so a tag is a close call well below a half.
_TAG_THRESHOLD = 0.3
_MOST_CANDIDATES, _FEWEST_A_PICK = 5_000, 3
# Of what a run may spend on encoding.
_BUDGET_SHARE = 0.75


def most_candidates(count: int) -> int:
    """How many texts to compare for `count` picks. Memory is quadratic in them."""
    return max(_MOST_CANDIDATES, _FEWEST_A_PICK * count)


def affordable(costs: np.ndarray, budget: float, count: int) -> int:
    """How many of the first texts to encode, given the cost of each and a run's budget."""
    return max(int(np.searchsorted(costs.cumsum(), _BUDGET_SHARE * budget)), _FEWEST_A_PICK * count)


def closeness(task: Task, logits: np.ndarray) -> np.ndarray:
    """The odds of the runner-up against the answer: 1 for a toss-up. For tags, the closest call."""
    if task.tagged:
        return np.exp(-np.abs(logits).min(1))
    second, best = np.partition(logits, -2, 1)[:, -2:].T
    return np.exp(second - best)


def pick_new(
    task: Task, labels: Iterable[str], texts: Sequence[str], points: np.ndarray | None, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`texts` and their `points` start with those that have `labels`.

    Gives the picks' places among the rest, and the logits of all the rest.
    """
    marks = task.marks(task.encode(labels))
    logits, unsettled = _given_labels(task, likeness(grams(texts), points, _SAY_OF_GRAMS), marks)
    return pick(unsettled, closeness(task, logits), count), logits


def _given_labels(
    task: Task, kernel: np.ndarray, marks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`kernel` has the labelled rows first. Gives the others' logits, and what is left of their
    kernel once those labels are known."""
    known = len(marks)
    penalised = kernel[:known, :known] + np.float32(_PENALTY) * np.eye(known, dtype=np.float32)
    lower = scipy.linalg.cholesky(penalised, lower=True)
    settled = scipy.linalg.solve_triangular(lower, kernel[:known, known:], lower=True)
    shares = marks.mean(0, dtype=np.float32)
    scores = settled.T @ scipy.linalg.solve_triangular(lower, marks - shares, lower=True) + shares
    rivals = 2 if task.tagged else min(len(task.classes), _MOST_RIVALS)
    logits = (
        (2 * (scores - _TAG_THRESHOLD) if task.tagged else scores) * _SHARPNESS * math.sqrt(rivals)
    )
    return logits, kernel[known:, known:] - settled.T @ settled


def pick(unsettled: np.ndarray, closeness: np.ndarray, count: int) -> np.ndarray:
    """The places of `count` texts, or of all if there are fewer, the most useful first."""
    weights = np.maximum(closeness / closeness.max(), 1e-6).astype(np.float32)
    worth = np.einsum("ij,ij,j->i", unsettled, unsettled, weights).astype(np.float64)
    spread = np.diag(unsettled) + _PENALTY
    picks: list[int] = []
    # What each pick settles is kept apart, which is quicker than taking it from the whole kernel.
    lessons = np.zeros((min(count, len(weights)), len(weights)), np.float32)
    for turn, lesson in enumerate(lessons):
        merits, earlier = weights * worth / spread, lessons[:turn]
        merits[picks] = -np.inf
        picks.append(best := int(merits.argmax()))
        lesson[:] = (unsettled[best] - earlier[:, best] @ earlier) / math.sqrt(spread[best])
        weighted = weights * lesson
        overlap = unsettled @ weighted - (earlier @ weighted) @ earlier
        worth -= lesson * (2 * overlap - lesson * (weighted @ lesson))
        spread -= lesson**2
    return np.array(picks, np.int64)
