"""Trains the networks in step, keeps the record, and averages their scores."""

import math
from dataclasses import dataclass, replace

import numpy as np

from reviewflow.errors import SettingsError
from reviewflow.models.evidence.evidence import TrainingEvidence
from reviewflow.models.evidence.job import EvidenceJob
from reviewflow.models.evidence.learner import Learner
from reviewflow.models.evidence.network import as_logits
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.training.log import TrainingLog

_STEPS_BETWEEN_REPORTS = 25


@dataclass(frozen=True)
class Ensemble:
    job: EvidenceJob
    rows: Rows
    learners: list[Learner]
    evidence: TrainingEvidence
    epochs: int
    log: TrainingLog
    stage: tuple[int, int] = (0, 1)
    """How many fits are done, and how many there will be."""

    def anew(
        self,
        rows: Rows,
        weights: list[dict[str, np.ndarray]],
        log: TrainingLog,
        stage: tuple[int, int],
    ) -> "Ensemble":
        """The same networks, set back to `weights`, for other training rows."""
        self.evidence.recount(rows)
        for learner, values in zip(self.learners, weights, strict=True):
            learner.restart(rows, values)
        return replace(self, rows=rows, log=log, stage=stage)

    def fit(self) -> np.ndarray:
        return self.train(self.rows.train, self.rows.labels[self.rows.train], self.epochs, "epoch")

    def scores(self, chosen: np.ndarray) -> np.ndarray:
        return np.mean([learner.scores(chosen) for learner in self.learners], axis=0)

    def train(self, chosen: np.ndarray, targets: np.ndarray, epochs: int, name: str) -> np.ndarray:
        """One rise and fall of the learning rate. Returns the scores of the validation rows."""
        fit, fits = self.stage
        name = f"fit {fit + 1} of {fits}, " * (fits > 1) + name
        for epoch in range(epochs):
            first = len(self.log.batches)
            passes = [learner.epoch(chosen, targets, epoch, epochs) for learner in self.learners]
            for step, results in enumerate(zip(*passes, strict=True)):
                loss, accuracy, done = np.mean(results, axis=0).tolist()
                if not math.isfinite(loss):
                    raise SettingsError("Training diverged. Lower training.learning_rate.")
                self.log.batches.append((loss, accuracy))
                if step % _STEPS_BETWEEN_REPORTS == 0:
                    share = (fit + (epoch + done) / epochs) / fits
                    self.job.report(f"{name} {epoch + 1} of {epochs}", share)
            scores = self.scores(self.rows.validation)
            self._record(self.log.batches[first:], scores)
        return scores

    def _record(self, batches: list[tuple[float, float]], scores: np.ndarray) -> None:
        loss, accuracy = np.mean(batches, axis=0).tolist()
        record = {"loss": loss, "accuracy": accuracy, "val_loss": None, "val_accuracy": None}
        if len(self.rows.validation):
            task, truth, logits = (
                self.job.task,
                self.rows.truth(self.rows.validation),
                as_logits(scores),
            )
            record["val_loss"] = float(task.surprise(logits, truth.marks).mean())
            answers = task.answers(task.probabilities(logits), None)
            record["val_accuracy"] = float(truth.matches(answers).mean())
        self.log.epochs.append(record)
