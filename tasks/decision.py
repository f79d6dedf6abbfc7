"""The one rule that turns probabilities into an answer. It runs inside every export."""

from dataclasses import dataclass

import numpy as np

from reviewflow.model_card import ModelCard
from reviewflow.tasks.kinds import task_of
from reviewflow.tasks.ops import NUMPY, Array, Ops
from reviewflow.tasks.task import Task, Weights


@dataclass(frozen=True)
class Decision:
    task: Task
    weights: Weights = None
    least_sureness: float = 0.0
    """Below this, an answer is not confident."""
    other_class: str | None = None
    """The class that means none of the others. That answer is never confident."""

    @classmethod
    def of(cls, card: ModelCard) -> "Decision":
        weights = np.array(card.answer_weights, np.float32) if card.answer_weights else None
        return cls(task_of(card), weights, card.least_sureness, card.other_class)

    def best(self, probabilities: Array, ops: Ops = NUMPY) -> Array:
        return self.task.best(probabilities, self.weights, ops)

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        return self.task.decode(self.task.answers(probabilities, self.weights))

    def sureness(self, probabilities: Array, ops: Ops = NUMPY) -> Array:
        return self.task.sureness(probabilities, self.weights, ops)

    def confident(self, probabilities: Array, familiarity: Array, ops: Ops = NUMPY) -> Array:
        confident = familiarity >= 0
        if self.least_sureness:
            confident &= self.sureness(probabilities, ops) >= self.least_sureness
        if self.other_class is not None:
            confident &= self.best(probabilities, ops) != self.task.classes.index(self.other_class)
        return confident
