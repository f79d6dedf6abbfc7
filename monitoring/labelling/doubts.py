"""Scores each row by fits that left it out, with its copies and its group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import scipy.linalg
import scipy.sparse
from sklearn.linear_model import Ridge

from reviewflow import progress
from reviewflow.examples.assignment import FOLDS
from reviewflow.monitoring.labelling.likeness import Points, likeness, nearness
from reviewflow.monitoring.labelling.noise import Beliefs, as_choices, beliefs
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.task import Task

# Exact left-out scores are cubic in rows.
MOST_AT_ONCE = 5_000
FEWEST_AT_ONCE = 200
# Chosen on other sets and plantings than those that benchmarks/audit.py reports.
_PENALTY, _SAY_OF_GRAMS, _ROUNDS = 1.0, 0.5, 3


@dataclass(frozen=True)
class Rows:
    grams: scipy.sparse.csr_matrix
    marks: np.ndarray
    """As `as_choices` gives them."""
    groups: np.ndarray
    reviewed: np.ndarray

    def take(self, places: np.ndarray) -> "Rows":
        return Rows(
            self.grams[places], self.marks[places], self.groups[places], self.reviewed[places]
        )


def weigh(
    task: Task, rows: Rows, encoded: np.ndarray, points: Callable[[np.ndarray], Points]
) -> Beliefs:
    """`points` gives the encoders' for any of the places in `encoded`.

    Small data is scored exactly. Large data is scored in folds by its n-grams, and its encoded
    rows then exactly too, some thousands at a time.
    """
    if len(rows.marks) <= MOST_AT_ONCE:
        return _exactly(task, rows, points(encoded) if len(encoded) else [], [])
    linear = _scores(task, _in_folds(task, rows), rows.marks)
    found = beliefs(task, linear, rows.marks, rows.reviewed)
    for block in _blocks(encoded):
        closer = _exactly(task, rows.take(block), points(block), [one[block] for one in linear])
        found.by_text[block], found.given_label[block] = closer.by_text, closer.given_label
    return found


def _blocks(places: np.ndarray) -> Iterator[np.ndarray]:
    if len(places) >= FEWEST_AT_ONCE:
        yield from np.array_split(places, -(-len(places) // MOST_AT_ONCE))


def _exactly(task: Task, rows: Rows, points: Points, more: list[np.ndarray]) -> Beliefs:
    """Each round learns from the labels as the last one believed them to be."""
    progress.report("Audit", f"scoring {len(rows.marks):,} rows")
    # Apart, each further encoder gets the say that it earns.
    kernels = chain(
        [likeness(rows.grams, next(iter(points), None), _SAY_OF_GRAMS)], map(nearness, points[1:])
    )
    left_out = [_leaving_out(kernel, rows.groups) for kernel in kernels]
    taught = rows.marks
    # With tags, or n-grams alone, the beliefs are too weak to learn from.
    for _ in range(_ROUNDS if points and not task.tagged else 1):
        targets = _targets(task, taught)
        scores = [s for one in left_out for s in _scores(task, one @ targets, rows.marks)]
        found = beliefs(task, [*scores, *more], rows.marks, rows.reviewed)
        taught = found.given_label
    return found


def _leaving_out(kernel: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """What multiplies the targets to give each row's kernel ridge scores without its group."""
    kernel[np.diag_indices(len(kernel))] += _PENALTY
    inverse = scipy.linalg.inv(kernel, overwrite_a=True, check_finite=False)
    order = np.argsort(groups, kind="stable")
    for own in np.split(order, np.flatnonzero(groups[order][1:] != groups[order][:-1]) + 1):
        block = inverse[np.ix_(own, own)]
        inverse[own] = -(
            inverse[own] / block if len(own) == 1 else np.linalg.solve(block, inverse[own])
        )
        inverse[np.ix_(own, own)] = 0
    return inverse


def _in_folds(task: Task, rows: Rows) -> np.ndarray:
    targets = _targets(task, rows.marks)
    folds = np.unique(rows.groups, return_inverse=True)[1] % FOLDS
    scores = np.zeros_like(targets)
    for fold in range(FOLDS):
        progress.report("Audit", f"fold {fold + 1} of {FOLDS}", fold / FOLDS)
        if (held := folds == fold).any() and not held.all():
            ridge = Ridge(_PENALTY, fit_intercept=False, solver="sparse_cg", tol=0.01)
            ridge.fit(rows.grams[~held], targets[~held])
            scores[held] = ridge.predict(rows.grams[held]).reshape(held.sum(), -1)
    return scores


def _targets(task: Task, choices: np.ndarray) -> np.ndarray:
    """[rows, classes], about 0."""
    columns = choices[:, :, 1] if task.tagged else choices[:, 0]
    return (columns - columns.mean(0)).astype(np.float32)


def _scores(task: Task, predicted: np.ndarray, marks: np.ndarray) -> list[np.ndarray]:
    """Predicted targets as choices. On a scale, a step also scores by how near the mean it is."""
    if task.tagged:
        # A rare tag's scores are small, and have a longer tail than its log-odds.
        predicted = np.arcsinh(predicted / (marks[:, :, 1].std(0) + 0.01))
    scores = [as_choices(task, predicted, total=0)]
    if isinstance(task, Scale):
        steps = (np.array(task.values) - np.mean(task.values)) / np.std(task.values)
        scores += [as_choices(task, predicted @ steps[:, None] * steps)]
        scores += [as_choices(task, np.broadcast_to(-(steps**2), predicted.shape))]
    return scores
