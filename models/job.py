"""What a family's `fit` is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from reviewflow.models.pretrained.source import Reading
from reviewflow.models.scorer import Scorer
from reviewflow.models.training.log import TrainingLog, WordVectors
from reviewflow.models.training.replicas import Replicas
from reviewflow.tasks.scores import Metric
from reviewflow.tasks.task import Task

Text = TypeVar("Text")
Model = TypeVar("Model")
Training = TypeVar("Training")


@dataclass(frozen=True)
class Job(Generic[Text, Model, Training]):
    """Each family types it with its own three sections of settings."""

    examples: str
    """The URI of the transformed rows; read them with `data.read_feature`."""
    transform_graph: str
    text: Text
    model: Model
    training: Training
    task: Task
    metric: Metric
    """What the gate will judge the model on."""
    report: Callable[[str, float], None]
    """Takes a few words on where training stands, and the fraction done."""
    replicas: Replicas
    reading: Reading | None = None
    """The pretrained encoders, whose vectors for the rows are beside `examples`."""
    base_model: str | None = None
    """The export to start from, if a warm start is wanted and there is one."""
    warm_folds: bool = False
    """The cross-scoring fits start from `base_model` too. Otherwise it may know their rows."""
    trial: bool = False
    """Only the validation predictions will be used: neither refit nor cross-score."""


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    log: TrainingLog
    validation_probabilities: np.ndarray
    """[validation rows, classes], from before any refit on those rows."""
    word_vectors: WordVectors | None = None
    crossed: np.ndarray | None = None
    """[training and validation rows, classes], where rows have folds: each row's probabilities
    from a fit that saw no row of its fold. Those of a row without a fold mean nothing."""
    familiarity: np.ndarray | None = None
    """As the scorer assesses it, for the rows of `crossed`, or else for the validation rows. It is
    NaN for a row that was not scored as the export would score it."""
