"""What `evaluate` finds, tallied a batch at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from reviewflow.corpus.summary import ReadSummary, RowCounts, Skip
from reviewflow.notebook import Shown
from reviewflow.tasks.metrics import (
    calibration_error,
    calibration_gaps,
    scores_from_counts,
    wilson_interval,
    z_score,
)
from reviewflow.tasks.scores import ClassScores, Scores, SliceScores

Interval = tuple[float, float]
"""At 95%."""

_MOST_SLICE_VALUES = 200


class ClassEvaluation(ClassScores):
    recall_interval: Interval


class SliceEvaluation(SliceScores):
    accuracy_interval: Interval


class Evaluation(Shown, Scores):
    rows: RowCounts  # type: ignore[assignment]
    classes: dict[str, ClassEvaluation]  # type: ignore[assignment]
    slices: dict[str, dict[str, SliceEvaluation]]  # type: ignore[assignment]
    """By column, then by value: the commonest first, and at most 200."""
    balanced_accuracy_interval: Interval
    version: int
    calibration_error: float
    """The mean gap between score and accuracy, over 15 bins of the score."""
    unseen_labels: dict[str, int]
    """Rows by label that the model does not know. They count as mistakes."""
    skips: list[Skip]
    text_column: str
    label_column: str | None


class Tally:
    def __init__(self, slices: Sequence[str]) -> None:
        self.actual, self._hits, self._answered = Counter[str](), Counter[str](), Counter[str]()
        self._slice_rows = {column: Counter[str]() for column in slices}
        self._slice_hits = {column: Counter[str]() for column in slices}
        self._gaps = np.zeros(1)

    def add(
        self,
        truths: list[str],
        answers: Sequence[str],
        scores: np.ndarray,
        slices: Mapping[str, list[str]],
    ) -> None:
        right = np.array(truths, object) == np.array(answers, object)
        self.actual.update(truths)
        self._hits.update(compress(truths, right))
        self._answered.update(answers)
        self._gaps = self._gaps + calibration_gaps(scores, right)
        for column, values in slices.items():
            trimmed = [value.strip() for value in values]
            self._slice_rows[column].update(trimmed)
            self._slice_hits[column].update(compress(trimmed, right))

    def evaluation(self, summary: ReadSummary, version: int, known: Sequence[str]) -> Evaluation:
        scores = scores_from_counts(self._hits, self.actual, self._answered)
        classes = {
            name: ClassEvaluation(**dict(of), recall_interval=_interval(of.recall, of.rows))
            for name, of in scores.classes.items()
        }
        return Evaluation(
            **scores.model_dump(exclude={"rows", "classes", "slices"}),
            **summary.model_dump(include={"rows", "skips", "text_column", "label_column"}),
            classes=classes,
            slices={column: self._slices(column) for column in self._slice_rows},
            balanced_accuracy_interval=_mean_interval([of for of in classes.values() if of.rows]),
            version=version,
            calibration_error=calibration_error(self._gaps, scores.rows),
            unseen_labels={n: rows for n, rows in sorted(self.actual.items()) if n not in known},
        )

    def _slices(self, column: str) -> dict[str, SliceEvaluation]:
        found = {}
        for value, rows in self._slice_rows[column].most_common(_MOST_SLICE_VALUES):
            share = self._slice_hits[column][value] / rows
            found[value] = SliceEvaluation(
                rows=rows, accuracy=share, accuracy_interval=_interval(share, rows)
            )
        return found


def _interval(share: float, rows: int) -> Interval:
    return wilson_interval(share, rows, z_score(0.975)) if rows else (0.0, 1.0)


def _mean_interval(classes: Sequence[ClassEvaluation]) -> Interval:
    """Of the mean recall, from each class's own interval, as Newcombe combines them."""
    recalls = np.array([of.recall for of in classes])
    reach = np.array([of.recall_interval for of in classes]) - recalls[:, None]
    below, above = np.linalg.norm(reach, axis=0) / len(classes)
    return max(recalls.mean() - below, 0.0), min(recalls.mean() + above, 1.0)
