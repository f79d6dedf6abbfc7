"""Settles, on held-out rows, when a fitted model is to say that it is not sure."""

from dataclasses import dataclass, replace

import numpy as np

from reviewflow.features import FOLD, GROUP, NO_FOLD, TRAIN, VALIDATION
from reviewflow.models.job import Fitted
from reviewflow.models.recipe import Recipe
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.truth import read_labels
from reviewflow.tasks.abstention import CONFIDENCE, NEVER, best_promise, least_familiarity, promise
from reviewflow.tasks.decision import Decision


@dataclass(frozen=True)
class Confidence:
    decision: Decision
    least_familiarity: float
    """On the scorer's own scale."""
    account: str = ""
    """What is promised, or why nothing is."""

    def familiarity(self, fitted: Fitted) -> np.ndarray:
        """Of the held-out rows, as the export would give it."""
        return (_held_out(fitted)[1] - self.least_familiarity).astype(np.float32)


def settle_confidence(fitted: Fitted, recipe: Recipe, examples: str) -> Confidence:
    settings, task = recipe.abstain, recipe.task
    splits = [VALIDATION] if fitted.crossed is None else [TRAIN, VALIDATION]
    folds, groups = (read_feature(examples, splits, n, np.int64).values for n in (FOLD, GROUP))
    probabilities, familiarity = _held_out(fitted)
    rows = np.flatnonzero(~np.isnan(familiarity) & ((folds != NO_FOLD) | (fitted.crossed is None)))
    # Rows of one group stand or fall together, so they are one piece of evidence.
    rows = np.random.default_rng(0).permutation(rows)
    independent = rows[np.unique(groups[rows], return_index=True)[1]]

    decision = Decision(task, fitted.scorer.answer_weights, other_class=settings.other)
    # Tags and the steps of a scale do not divide up the kinds of text.
    classes = len(task.classes) if task.kind == "single" else 2
    least = least_familiarity(familiarity[rows], settings, classes)
    confidence = Confidence(decision, least)
    if settings.precision is None:
        return confidence

    rows = independent[decision.confident(probabilities, familiarity - least)[independent]]
    labels = np.array(read_labels(examples, splits), object)[rows]
    evidence = (
        decision.sureness(probabilities[rows]),
        decision.labels(probabilities[rows]) == labels,
    )
    wanted, among = f"{100 * settings.precision:g}%", f"{len(independent):,} held-out texts"
    if found := promise(*evidence, settings.precision):
        account = (
            f"At least {wanted} of confident answers are right, with {CONFIDENCE:.0%} confidence, "
            f"on texts like these. {found.answers / len(independent):.0%} of {among} get one."
        )
        return Confidence(replace(decision, least_sureness=found.least_sureness), least, account)
    account = f"No threshold can promise {wanted} on {among}, so no answer is confident. "
    if lower := best_promise(*evidence, settings.precision):
        account += (
            f"abstain.precision = {lower.precision:g} can be had, for "
            f"{lower.answers / len(independent):.0%} of them. For more, add labelled rows."
        )
    else:
        account += "Add labelled rows."
    return Confidence(replace(decision, least_sureness=NEVER), least, account)


def _held_out(fitted: Fitted) -> tuple[np.ndarray, np.ndarray]:
    found = fitted.validation_probabilities if fitted.crossed is None else fitted.crossed
    return found, np.zeros(len(found)) if fitted.familiarity is None else fitted.familiarity
