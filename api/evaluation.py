"""What `evaluate` finds, tallied a batch at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from pydantic import BaseModel

from reviewflow.corpus.summary import ReadSummary, RowCounts, Skip
from reviewflow.features import LabelKind
from reviewflow.notebook import Shown
from reviewflow.serving.predictions import Predictions
from reviewflow.tasks.decision import Decision
from reviewflow.tasks.metrics import (
    balanced_interval,
    calibration_error,
    calibration_gaps,
    interval_of,
    note_coverage,
    scores_from_pairs,
)
from reviewflow.tasks.scores import ClassScores, Interval, Scores, SliceScores
from reviewflow.tasks.tags import count_tags, tags_of

_MOST_SLICE_VALUES = 200
_COVERAGES = (1.0, 0.9, 0.75, 0.5, 0.25)


class ClassEvaluation(ClassScores):
    recall_interval: Interval


class SliceEvaluation(SliceScores):
    accuracy_interval: Interval


class SurestAnswers(BaseModel):
    coverage: float
    """Their share of all answers."""
    precision: float
    """The share of them that are right."""
    precision_interval: Interval


class Evaluation(Shown, Scores):
    rows: RowCounts  # type: ignore[assignment]
    classes: dict[str, ClassEvaluation]  # type: ignore[assignment]
    slices: dict[str, dict[str, SliceEvaluation]]  # type: ignore[assignment]
    """By column, then by value: the commonest first, and at most 200."""
    balanced_accuracy_interval: Interval
    kind: LabelKind
    version: int | None
    """None for the model of a run."""
    calibration_error: float
    """The mean gap between score and accuracy, over 15 bins of the score."""
    precision_by_coverage: list[SurestAnswers]
    unseen_labels: dict[str, int]
    """Rows by label that the model does not know. They count as mistakes."""
    skips: list[Skip]
    text_column: str
    label_column: str | None


class Tally:
    def __init__(self, decision: Decision, slices: Sequence[str]) -> None:
        self._decision, self._pairs = decision, Counter[tuple[str, str]]()
        self.actual, self.rows = Counter[str](), 0
        self._slice_rows = {column: Counter[str]() for column in slices}
        self._slice_hits = {column: Counter[str]() for column in slices}
        self._gaps = np.zeros(1)
        self._outcomes: list[tuple[np.ndarray, ...]] = []

    def add(self, truths: list[str], found: Predictions, slices: Mapping[str, list[str]]) -> None:
        answers = found.answers
        right = np.array(truths, object) == np.array(answers, object)
        self._pairs.update(zip(truths, answers, strict=True))
        self.actual.update(count_tags(truths))
        self.rows += len(truths)
        best = [one in tags_of(truth) for one, truth in zip(found.labels, truths, strict=True)]
        self._gaps = self._gaps + calibration_gaps(found.scores, np.array(best))
        self._outcomes.append(
            (self._decision.sureness(found.probabilities), right, found.confident)
        )
        for column, values in slices.items():
            trimmed = [value.strip() for value in values]
            self._slice_rows[column].update(trimmed)
            self._slice_hits[column].update(compress(trimmed, right))

    def evaluation(self, summary: ReadSummary, version: int | None, kind: LabelKind) -> Evaluation:
        task = self._decision.task
        scores = scores_from_pairs(self._pairs, task)
        sureness, right, confident = map(np.concatenate, zip(*self._outcomes, strict=True))
        note_coverage(scores, int(confident.sum()), int(right[confident].sum()))
        classes = {
            name: ClassEvaluation(**dict(of), recall_interval=interval_of(of.recall, of.rows))
            for name, of in scores.classes.items()
        }
        return Evaluation(
            **scores.model_dump(exclude={"rows", "classes", "slices"}),
            **summary.model_dump(include={"rows", "skips", "text_column", "label_column"}),
            classes=classes,
            slices={column: self._slices(column) for column in self._slice_rows},
            balanced_accuracy_interval=balanced_interval(scores),
            kind=kind,
            version=version,
            calibration_error=calibration_error(self._gaps, scores.rows),
            precision_by_coverage=_surest(right[np.argsort(-sureness, kind="stable")]),
            unseen_labels={
                n: rows for n, rows in sorted(self.actual.items()) if n not in task.classes
            },
        )

    def _slices(self, column: str) -> dict[str, SliceEvaluation]:
        found = {}
        for value, rows in self._slice_rows[column].most_common(_MOST_SLICE_VALUES):
            share = self._slice_hits[column][value] / rows
            found[value] = SliceEvaluation(
                rows=rows, accuracy=share, accuracy_interval=interval_of(share, rows)
            )
        return found


def _surest(right: np.ndarray) -> list[SurestAnswers]:
    """`right` is from the surest answer down."""
    counts = dict.fromkeys(max(round(coverage * len(right)), 1) for coverage in _COVERAGES)
    shares = {count: float(right[:count].mean()) for count in counts}
    return [
        SurestAnswers(
            coverage=n / len(right), precision=share, precision_interval=interval_of(share, n)
        )
        for n, share in shares.items()
    ]
