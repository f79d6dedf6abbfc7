"""A fitted model's answers for rows that it did not learn from."""

from dataclasses import dataclass

import numpy as np

from reviewflow.features import FOLD, GROUP, NO_FOLD, TRAIN, VALIDATION
from reviewflow.models.job import Fitted
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.truth import read_labels


@dataclass(frozen=True)
class HeldOutAnswers:
    """Only those that came about as the export's would."""

    labels: np.ndarray
    groups: np.ndarray
    probabilities: np.ndarray
    familiarity: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted, examples: str) -> "HeldOutAnswers":
        splits = [VALIDATION] if fitted.crossed is None else [TRAIN, VALIDATION]
        folds, groups = (read_feature(examples, splits, n, np.int64).values for n in (FOLD, GROUP))
        found = fitted.validation_probabilities if fitted.crossed is None else fitted.crossed
        familiarity = np.zeros(len(found)) if fitted.familiarity is None else fitted.familiarity
        rows = ~np.isnan(familiarity) & ((folds != NO_FOLD) | (fitted.crossed is None))
        labels = np.array(read_labels(examples, splits), object)
        return cls(labels[rows], groups[rows], found[rows], familiarity[rows])

    def one_of_each_group(self) -> np.ndarray:
        """Rows of one group stand or fall together, so they are one piece of evidence."""
        rows = np.random.default_rng(0).permutation(len(self.groups))
        return rows[np.unique(self.groups[rows], return_index=True)[1]]
