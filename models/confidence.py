"""Settles, on held-out rows, when a fitted model is to say that it is not sure."""

from dataclasses import dataclass, replace

from reviewflow.models.held_out import HeldOutAnswers
from reviewflow.models.job import Fitted
from reviewflow.models.recipe import Recipe
from reviewflow.tasks.abstention import CONFIDENCE, NEVER, best_promise, least_familiarity, promise
from reviewflow.tasks.decision import Decision


@dataclass(frozen=True)
class Confidence:
    decision: Decision
    least_familiarity: float
    """On the scorer's own scale."""
    account: str = ""
    """What is promised, or why nothing is."""


def settle_confidence(fitted: Fitted, recipe: Recipe, examples: str) -> Confidence:
    settings, task, held_out = recipe.abstain, recipe.task, HeldOutAnswers.of(fitted, examples)
    decision = Decision(task, fitted.scorer.answer_weights, other_class=settings.other)
    # Tags and the steps of a scale do not divide up the kinds of text.
    classes = len(task.classes) if task.kind == "single" else 2
    least = least_familiarity(held_out.familiarity, settings, classes)
    if settings.precision is None:
        return Confidence(decision, least)

    independent = held_out.one_of_each_group()
    eligible = decision.confident(held_out.probabilities, held_out.familiarity - least)
    rows = independent[eligible[independent]]
    probabilities, labels = held_out.probabilities[rows], held_out.labels[rows]
    evidence = decision.sureness(probabilities), decision.labels(probabilities) == labels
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
