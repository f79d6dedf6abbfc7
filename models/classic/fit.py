"""Trains a classic network, stopping early on the validation rows."""

import math
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.errors import SettingsError
from reviewflow.features import TRAIN, VALIDATION
from reviewflow.models.classic.job import ClassicJob
from reviewflow.models.classic.learner import ClassicLearner
from reviewflow.models.classic.scorer import ClassicScorer, word_familiarity
from reviewflow.models.classic.start import starting_network, warm_start
from reviewflow.models.folds import held_out_rows
from reviewflow.models.job import Fitted
from reviewflow.models.training.data import Ragged, read_feature
from reviewflow.models.training.log import TrainingLog, WordVectors
from reviewflow.models.training.truth import Truth, class_sizes, read_targets
from reviewflow.transform.keys import FIRST_WORD_ID, IDS, UNKNOWN_ID
from reviewflow.transform.preprocessing import saved_model_of
from reviewflow.transform.vocabulary import read_vocabulary

_DEFAULT_EPOCHS = 10
_DEFAULT_BATCH_SIZE = 32
_SMALLEST_SHRUNK_BATCH = 4
_STARTED_LOSS_SHARE = 0.8


@dataclass(frozen=True)
class _Labelled:
    texts: Ragged
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def part(self, rows: slice | np.ndarray) -> "_Labelled":
        """It copies no text."""
        texts = self.texts
        return _Labelled(
            Ragged(texts.values, texts.lengths[rows], texts.starts[rows]), self.labels[rows]
        )


def fit_classic(job: ClassicJob) -> Fitted:
    words = read_vocabulary(saved_model_of(job.transform_graph))
    training = _Training(job, words)
    probabilities = training.fit()
    crossed = training.cross_score()
    if training.refitting:
        training.refit()
    network = training.network
    vectors = network.word_table.numpy()[FIRST_WORD_ID : FIRST_WORD_ID + len(words)]
    scorer = ClassicScorer(network, job.task)
    familiarity = training.familiarity()
    if crossed is None:
        familiarity = familiarity[len(familiarity) - len(probabilities) :]
    return Fitted(
        scorer, training.log, probabilities, WordVectors(words, vectors), crossed, familiarity
    )


class _Training:
    def __init__(self, job: ClassicJob, words: list[str]) -> None:
        self._job, settings = job, job.training
        splits = [TRAIN, VALIDATION]
        labels = [read_targets(job.examples, [split], job.task) for split in splits]
        self._all = _Labelled(
            read_feature(job.examples, splits, IDS, np.int32), np.concatenate(labels)
        )
        self._train = self._all.part(slice(len(labels[0])))
        self._validation = self._all.part(slice(len(labels[0]), None))

        self.log = TrainingLog()
        with job.replicas.scope():
            self.network = starting_network(job, words, self.log.notes)
        self._fold_weights = self.network.get_weights()
        if job.base_model:
            note = warm_start(self.network, job.base_model, words, job.task.classes)
            self.log.notes["warm start"] = note
        self.refitting = settings.refit and not job.trial and len(self._validation) > 0
        self._first_weights = self.network.get_weights()
        if job.warm_folds:
            self._fold_weights = self._first_weights
        self._folds = held_out_rows(job)
        self._fits_done, self._fits = 0, 1 + len(self._folds) + self.refitting
        self._class_weights = np.ones(len(job.task.classes))
        if settings.balance_classes:
            counts = class_sizes(job.task, self._train.labels)
            self._class_weights = counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)

        shrunk = max(len(self._train) // settings.min_batches, _SMALLEST_SHRUNK_BATCH)
        self._batch_size = min(settings.batch_size or _DEFAULT_BATCH_SIZE, shrunk)
        self._few_rows = shrunk < (settings.batch_size or _DEFAULT_BATCH_SIZE)
        self._learner = ClassicLearner(
            self.network, job.task, settings, self._class_weights, self._batch_size, job.replicas
        )
        self._kept_epoch = 0

    def fit(self) -> np.ndarray:
        """Leaves the network at the epoch to keep, and gives its validation probabilities."""
        settings = self._job.training
        epochs = settings.epochs or _DEFAULT_EPOCHS
        patience = settings.early_stopping if len(self._validation) else 0
        best = math.inf
        for epoch in range(1, epochs + 1):
            steps = self._epoch(self._train, epoch, epochs, "")
            logits = self._learner.logits(self._validation.texts)
            loss, accuracy = self._judge(logits)
            self.log.batches += steps
            self.log.epochs.append(
                dict(zip(("loss", "accuracy"), np.mean(steps, axis=0).tolist(), strict=True))
                | {"val_loss": loss, "val_accuracy": accuracy}
            )
            badness = (loss or 0.0) if settings.monitor == "loss" else -(accuracy or 0.0)
            if badness < best or not patience:
                best, self._kept_epoch = badness, epoch
                weights, probabilities = (
                    self.network.get_weights(),
                    self._job.task.probabilities(logits),
                )
            elif epoch - self._kept_epoch >= patience and not self._is_still_starting():
                break
        self.network.set_weights(weights)
        self.log.notes |= {"batch size": self._batch_size, "epoch kept": self._kept_epoch}
        return probabilities

    def _is_still_starting(self) -> bool:
        """On few rows the validation loss is noise until the training loss has begun to fall."""
        first, last = (self.log.epochs[place]["loss"] or 0.0 for place in (0, -1))
        return self._few_rows and last > _STARTED_LOSS_SHARE * first

    def cross_score(self) -> np.ndarray | None:
        """Each fold is scored by a fit as long as the one that was kept."""
        if not self._folds:
            return None
        kept = self.network.get_weights()
        fitted = np.arange(len(self._all if self.refitting else self._train))
        crossed = np.zeros((len(self._all), len(self._job.task.classes)), np.float32)
        for number, held in enumerate(self._folds, 1):
            rows = self._all.part(np.setdiff1d(fitted, held))
            self._fit_again(rows, self._fold_weights, f"fold {number} of {len(self._folds)}, ")
            logits = self._learner.logits(self._all.part(held).texts)
            crossed[held] = self._job.task.probabilities(logits)
        self.network.set_weights(kept)
        return crossed

    def familiarity(self) -> np.ndarray:
        """Every row's, had it not added to the vocabulary itself."""
        texts, counted = self._all.texts, self._train.texts.lengths.sum()
        uses = np.bincount(texts.values[:counted], minlength=texts.values.max(initial=0) + 1)
        others = uses[texts.values] - (np.arange(len(texts.values)) < counted)
        known = (texts.values != UNKNOWN_ID) & (others > 0)
        return word_familiarity(tf.RaggedTensor.from_row_lengths(known, texts.lengths)).numpy()

    def refit(self) -> None:
        self._fit_again(self._all, self._first_weights, "refitting, ")
        self.log.notes["refitted on"] = f"{len(self._all):,} training and validation rows"

    def _fit_again(self, rows: _Labelled, weights: list[np.ndarray], stage: str) -> None:
        self._fits_done += 1
        self.network.set_weights(weights)
        self._learner.forget()
        for epoch in range(1, self._kept_epoch + 1):
            self._epoch(rows, epoch, self._kept_epoch, stage)

    def _epoch(
        self, rows: _Labelled, epoch: int, epochs: int, stage: str
    ) -> list[tuple[float, float]]:
        count = math.ceil(len(rows) / self._batch_size)
        steps: list[tuple[float, float]] = []
        for loss, accuracy in self._learner.epoch(rows.texts, rows.labels):
            if len(steps) % math.ceil(count / 20) == 0:
                done = (epoch - 1 + len(steps) / count) / epochs
                self._job.report(
                    f"{stage}epoch {epoch} of {epochs}", (self._fits_done + done) / self._fits
                )
            steps.append((_finite(loss), accuracy))
        return steps

    def _judge(self, logits: np.ndarray) -> tuple[float | None, float | None]:
        """The validation loss and accuracy, with classes weighed as in training."""
        labels = self._validation.labels
        if not len(labels):
            return None, None
        task, truth = self._job.task, Truth.of(self._job.task, labels, labels)
        weights = self._learner.weights_of(truth.marks)
        loss = np.average(task.surprise(logits, truth.marks), weights=weights)
        right = truth.matches(task.answers(task.probabilities(logits), None))
        accuracy = np.average(right, weights=weights)
        return _finite(float(loss)), float(accuracy)


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise SettingsError("Training diverged: the loss overflowed. Lower training.learning_rate.")
    return loss
