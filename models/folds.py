"""Cross-scoring: on small data each row is scored by a fit that left out its fold."""

import numpy as np

from reviewflow.features import FOLD, NO_FOLD, TRAIN, VALIDATION
from reviewflow.models.job import Job
from reviewflow.models.training.data import read_feature


def held_out_rows(job: Job) -> list[np.ndarray]:
    """For each fold, its rows' places among the training and validation rows. Often none."""
    folds = read_feature(job.examples, [TRAIN, VALIDATION], FOLD, np.int64).values
    numbers = set() if job.trial else set(folds.tolist()) - {NO_FOLD}
    return [np.flatnonzero(folds == number) for number in sorted(numbers)]
