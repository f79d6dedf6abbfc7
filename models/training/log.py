"""The record of a training run, and the files of the ModelRun artifact."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import tensorflow as tf

from reviewflow.models.training.truth import Truth
from reviewflow.tasks.metrics import calibration_error, calibration_gaps, scores_of
from reviewflow.tasks.ops import NUMPY
from reviewflow.tasks.scores import METRIC_NAMES
from reviewflow.tasks.task import Weights

_MOST_BATCH_POINTS = 500


@dataclass
class TrainingLog:
    epochs: list[dict[str, float | None]] = field(default_factory=list)
    """`loss`, `accuracy`, `val_loss` and `val_accuracy`; the last two None without such rows."""
    batches: list[tuple[float, float]] = field(default_factory=list)
    """The loss and accuracy of every step."""
    notes: dict[str, object] = field(default_factory=dict)
    """Choices made while training, for the report."""

    def validate_with(self, folds: list["TrainingLog"]) -> None:
        """A fit on every row has none to validate on, so it shows the mean of the folds' fits."""
        for number, epoch in enumerate(self.epochs):
            for name in ("val_loss", "val_accuracy"):
                epoch[name] = float(np.mean([log.epochs[number][name] or 0 for log in folds]))

    def note_worth(self, name: str, answers: np.ndarray, truth: Truth) -> None:
        """A member's worth, on held-out rows if there are any."""
        if not len(answers):
            return
        task = truth.task
        metric = task.judged_by("accuracy")
        scores = scores_of(task.decode(truth.targets), task.decode(answers), task)
        self.notes[f"validation {METRIC_NAMES[metric]}, {name}"] = round(getattr(scores, metric), 4)

    def note_calibration(self, probabilities: np.ndarray, weights: Weights, truth: Truth) -> None:
        if len(probabilities):
            best = truth.task.best(probabilities, weights)
            gaps = calibration_gaps(NUMPY.pick(probabilities, best), NUMPY.pick(truth.marks, best))
            self.notes["calibration error"] = round(calibration_error(gaps, len(best)), 4)

    def write(self, folder: Path) -> None:
        """Write history.json and TensorBoard's logs. Runs of steps are averaged into points."""
        steps = np.array(self.batches)
        runs = np.array_split(steps, min(len(steps), _MOST_BATCH_POINTS)) if len(steps) else []
        points = [dict(zip(("loss", "accuracy"), run.mean(axis=0), strict=True)) for run in runs]
        record = {"epochs": self.epochs, "batches": points, "notes": self.notes}
        (folder / "history.json").write_text(json.dumps(record), encoding="utf-8")

        writer = tf.summary.create_file_writer(str(folder / "tensorboard"), max_queue=10_000)
        with writer.as_default():
            for number, epoch in enumerate(self.epochs, 1):
                _log("epoch", epoch, number)
            for step, point in zip(np.cumsum([len(run) for run in runs]), points, strict=True):
                _log("batch", point, step)
        writer.close()


def _log(group: str, values: dict[str, float | None], step: int) -> None:
    for name, value in values.items():
        if value is not None:
            tf.summary.scalar(f"{group}/{name}", value, step=step)


@dataclass(frozen=True)
class WordVectors:
    words: list[str]
    vectors: np.ndarray
    """A row for each word."""

    def write(self, folder: Path) -> None:
        """vecs.tsv and meta.tsv, as the Embedding Projector loads them."""
        columns = np.ascontiguousarray(self.vectors.T, np.float32).round(5)
        pyarrow.csv.write_csv(
            pa.table(list(columns), names=[str(number) for number in range(len(columns))]),
            str(folder / "vecs.tsv"),
            pyarrow.csv.WriteOptions(include_header=False, delimiter="\t"),
        )
        (folder / "meta.tsv").write_text("".join(f"{w}\n" for w in self.words), encoding="utf-8")
