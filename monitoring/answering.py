"""The live model's answers for a sample of traffic: as logged, or else worked out again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from reviewflow.features import LABEL, PREDICT_SIGNATURE, PROBABILITIES, SCORE
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.logged import Seen
from reviewflow.quiet import chatter_to
from reviewflow.serving.predictions import Predictions
from reviewflow.serving.work import costs_of
from reviewflow.tasks.decision import Decision

if TYPE_CHECKING:
    from reviewflow.serving.classifier import Classifier


@dataclass(frozen=True)
class Signals:
    """What answers tell without their labels. Each has a row for each text."""

    sureness: np.ndarray
    """The model's own probability that its whole answer is right."""
    marks: np.ndarray
    """bool [n, classes]"""
    confident: np.ndarray
    familiarity: np.ndarray
    """NaN where it is not known."""

    def __len__(self) -> int:
        return len(self.sureness)

    def take(self, rows: Sequence[int]) -> "Signals":
        return Signals(*(getattr(self, one.name)[list(rows)] for one in fields(self)))


class Answerer:
    """It loads the model only if it must."""

    def __init__(self, export: Path, card: ModelCard, versions: Collection[int]) -> None:
        """`versions` are all the numbers under which this model has answered."""
        self._export, self._card, self._versions = export, card, versions
        self._classifier: Classifier | None = None

    def answer(self, seen: Sequence[Seen], runs: float, least: int) -> tuple[list[str], Signals]:
        """For the first of `seen`: as many as `runs` of work pay for, or else `least`.

        To go on with logged answers alone would leave out the days before this model went live.
        """
        logged, unanswered = list[Seen](), list[str]()
        for one in seen:
            if self._is_logged(one):
                logged.append(one)
                continue
            runs -= costs_of(self._card, PREDICT_SIGNATURE, [one.text.encode(errors="replace")])[0]
            if runs < 0 and len(logged) + len(unanswered) >= least:
                break
            unanswered.append(one.text)
        parts = [self._as_logged(logged)] if logged else []
        parts += [self._predict(unanswered)] if unanswered else []
        answers = Predictions.joined(parts, self._card.classes)
        sureness = answers.scores
        if answers.chosen is not None:
            sureness = Decision.of(self._card).sureness(answers.probabilities)
        signals = Signals(sureness, answers.marks, answers.confident, answers.familiarity)
        return [*(one.text for one in logged), *unanswered], signals

    def close(self) -> None:
        if self._classifier:
            self._classifier.close()

    def _is_logged(self, seen: Seen) -> bool:
        whole = seen.outputs is not None and {LABEL, SCORE, PROBABILITIES} <= seen.outputs.keys()
        return whole and seen.version in self._versions

    def _as_logged(self, logged: Sequence[Seen]) -> Predictions:
        rows, classes = [one.outputs or {} for one in logged], self._card.classes
        # Beside a canary, an answer also has columns for the canary's own classes.
        outputs = {
            name: np.concatenate(
                [row[name][:, : len(classes)] if row[name].ndim > 1 else row[name] for row in rows]
            )
            for name in set(rows[0]).intersection(*rows)
        }
        return Predictions.of(outputs, classes)

    def _predict(self, texts: list[str]) -> Predictions:
        from reviewflow.serving.classifier import Classifier

        with chatter_to(None):
            self._classifier = self._classifier or Classifier(self._export)
            return self._classifier.predict(texts)
