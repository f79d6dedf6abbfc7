"""Trains a classic network, stopping early on the validation rows."""

import math
from dataclasses import dataclass

import numpy as np

from reviewflow.components.trainer.classic.learner import Learner
from reviewflow.components.trainer.classic.scorer import ClassicScorer
from reviewflow.components.trainer.classic.start import starting_network
from reviewflow.components.trainer.data import Ragged, read_feature
from reviewflow.components.trainer.family import Fitted, Job
from reviewflow.components.trainer.history import History
from reviewflow.errors import SettingsError
from reviewflow.features import TRAIN, VALIDATION
from reviewflow.transform.keys import CLASS_INDEX, FIRST_WORD_ID, IDS
from reviewflow.transform.preprocessing import saved_model_of
from reviewflow.transform.vocabulary import read_vocabulary

_DEFAULT_EPOCHS = 10
_DEFAULT_BATCH_SIZE = 32
_SMALLEST_SHRUNK_BATCH = 4


@dataclass(frozen=True)
class _Rows:
    texts: Ragged
    labels: np.ndarray

    @classmethod
    def read(cls, job: Job, *splits: str) -> "_Rows":
        return cls(
            read_feature(job.examples, list(splits), IDS, np.int32),
            read_feature(job.examples, list(splits), CLASS_INDEX, np.int64).values,
        )


def fit_classic(job: Job) -> Fitted:
    words = read_vocabulary(saved_model_of(job.transform_graph))
    train, validation = _Rows.read(job, TRAIN), _Rows.read(job, VALIDATION)
    history = History()
    network = starting_network(job, words, history.notes)
    class_weights = _class_weights(job, train.labels)
    learner = Learner(network, job.training, class_weights)

    epochs = job.training.epochs or _DEFAULT_EPOCHS
    patience = job.training.early_stopping if len(validation.labels) else 0
    batch_size = _batch_size(job, len(train.labels))
    best, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        scores = _train_epoch(job, learner, train, batch_size, epoch, epochs, history)
        log_probabilities = learner.log_probabilities(validation.texts)
        loss, accuracy = _judge(log_probabilities, validation.labels, class_weights)
        history.epochs.append(scores | {"val_loss": loss, "val_accuracy": accuracy})
        badness = loss if job.training.monitor == "loss" else accuracy and -accuracy
        if not patience or (badness or 0.0) < best:
            best, best_epoch, best_weights = badness or 0.0, epoch, network.get_weights()
            probabilities = np.exp(log_probabilities)
        elif epoch - best_epoch >= patience:
            break
    network.set_weights(best_weights)
    history.notes |= {"batch size": batch_size, "epoch kept": best_epoch}
    vectors = network.word_table.numpy()[FIRST_WORD_ID : FIRST_WORD_ID + len(words)]
    return Fitted(ClassicScorer(network), history, probabilities, words, vectors)


def _batch_size(job: Job, rows: int) -> int:
    shrunk = max(rows // job.training.min_batches, _SMALLEST_SHRUNK_BATCH)
    return min(job.training.batch_size or _DEFAULT_BATCH_SIZE, shrunk)


def _class_weights(job: Job, labels: np.ndarray) -> np.ndarray:
    if not job.training.balance_classes:
        return np.ones(len(job.classes))
    counts = np.bincount(labels, minlength=len(job.classes))
    return len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)


def _train_epoch(
    job: Job,
    learner: Learner,
    rows: _Rows,
    batch_size: int,
    epoch: int,
    epochs: int,
    history: History,
) -> dict[str, float | None]:
    steps = math.ceil(len(rows.labels) / batch_size)
    for step, scores in enumerate(learner.epoch(rows.texts, rows.labels, batch_size)):
        _require_finite(scores[0])
        history.batches.append(scores)
        if step % math.ceil(steps / 20) == 0:
            job.report(f"epoch {epoch} of {epochs}", (epoch - 1 + step / steps) / epochs)
    loss, accuracy = np.mean(history.batches[-steps:], axis=0)
    return {"loss": float(loss), "accuracy": float(accuracy)}


def _judge(
    log_probabilities: np.ndarray, labels: np.ndarray, class_weights: np.ndarray
) -> tuple[float | None, float | None]:
    """The loss and the accuracy, with classes weighed as in training."""
    if not len(labels):
        return None, None
    weights = class_weights[labels]
    loss = -np.average(log_probabilities[np.arange(len(labels)), labels], weights=weights)
    _require_finite(loss)
    return float(loss), float(np.average(log_probabilities.argmax(1) == labels, weights=weights))


def _require_finite(loss: float) -> None:
    if not math.isfinite(loss):
        raise SettingsError("Training diverged: the loss overflowed. Lower training.learning_rate.")
