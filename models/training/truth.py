"""Rows' labels, as a family's fit reads them."""

from dataclasses import dataclass

import numpy as np

from reviewflow.features import LABEL
from reviewflow.models.training.data import read_feature
from reviewflow.tasks.task import Task


def read_labels(examples: str, splits: list[str]) -> list[str]:
    return [label.decode() for label in read_feature(examples, splits, LABEL, object).values]


def read_targets(examples: str, splits: list[str], task: Task) -> np.ndarray:
    return task.encode(read_labels(examples, splits))


def class_sizes(task: Task, targets: np.ndarray) -> np.ndarray:
    return targets.sum(0) if task.tagged else np.bincount(targets, minlength=len(task.classes))


def strata(task: Task, targets: np.ndarray) -> np.ndarray:
    """A number for each row, by which rare ones can be spread or put first: its class, or its
    rarest tag."""
    if not task.tagged:
        return targets
    rarest = np.argsort(targets.sum(0), kind="stable")
    return np.where(targets.any(1), rarest[targets[:, rarest].argmax(1)], len(rarest))


@dataclass(frozen=True)
class Truth:
    """Some held-out rows' targets, and how common each class is among all the rows."""

    task: Task
    targets: np.ndarray
    sizes: np.ndarray
    rows: int

    @classmethod
    def of(cls, task: Task, targets: np.ndarray, among: np.ndarray) -> "Truth":
        return cls(task, targets, class_sizes(task, among), len(among))

    @property
    def marks(self) -> np.ndarray:
        return self.task.marks(self.targets)

    @property
    def shares(self) -> np.ndarray:
        """Never 0 or 1."""
        return (self.sizes + 1) / (self.rows + (2 if self.task.tagged else len(self.sizes)))

    def matches(self, answers: np.ndarray) -> np.ndarray:
        """Whether each answer is wholly right."""
        same = answers == self.targets
        return same.all(1) if self.task.tagged else same
