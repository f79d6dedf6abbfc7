"""A model's answers to labelled rows, in the form that the gate compares."""

from dataclasses import dataclass

import numpy as np

from reviewflow.model_card import ModelCard
from reviewflow.tasks.decision import Decision

_LEAST_PROBABILITY = 1e-20


@dataclass(frozen=True)
class Answered:
    predicted: np.ndarray
    score: np.ndarray
    """The probability that the whole answer is right."""
    margin: np.ndarray
    """The log-odds of the label against `rival`, as the decision weighs them. With tags, that of
    the worst tag against its threshold."""
    rival: np.ndarray
    """The answer or, where that is right, the runner-up."""
    near_miss: np.ndarray
    """Whether the label is among the model's first two choices."""

    @classmethod
    def of(
        cls, card: ModelCard, probabilities: np.ndarray, predicted: np.ndarray, labels: np.ndarray
    ) -> "Answered":
        if card.kind == "multiple":
            return cls._of_tags(Decision.of(card), probabilities, predicted, labels)
        classes = np.array(card.classes, object)
        is_label, is_answer = (names[:, None] == classes for names in (labels, predicted))
        merits = np.log(np.maximum(probabilities * (card.answer_weights or 1), _LEAST_PROBABILITY))
        lowest = np.log(_LEAST_PROBABILITY)
        own, others = np.where(is_label, merits, lowest), np.where(is_label, -np.inf, merits)
        right = predicted == labels
        # The sign is the export's own, since an older card lacks the weights.
        margin = (np.abs(own.max(1) - others.max(1)) + 1e-6) * np.where(right, 1, -1)
        rival = np.where(right, classes[others.argmax(1)], predicted)
        near_miss = (others > own.max(1, keepdims=True)).sum(1) < 2
        return cls(predicted, (probabilities * is_answer).sum(1), margin, rival, near_miss)

    @classmethod
    def _of_tags(
        cls,
        decision: Decision,
        probabilities: np.ndarray,
        predicted: np.ndarray,
        labels: np.ndarray,
    ) -> "Answered":
        task, marks = decision.task, decision.task.encode(labels)
        leads = task.logits(probabilities) - task.logits(decision.weights)
        worst = np.abs(np.where(marks, leads, -leads).min(1)) + 1e-6
        near_miss = (marks != task.encode(predicted)).sum(1) < 2
        margin = np.where(predicted == labels, worst, -worst)
        return cls(predicted, decision.sureness(probabilities), margin, predicted, near_miss)
