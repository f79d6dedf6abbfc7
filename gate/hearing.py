"""One judging of a candidate: which rows each model must answer, and what follows from that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.features import CONFIDENT, JUDGED, KEY, LABEL
from reviewflow.gate.baseline import Baseline, Learning
from reviewflow.gate.coverage import coverage_checks
from reviewflow.gate.export_check import easy_rows, export_faults
from reviewflow.gate.judge import judge
from reviewflow.gate.learned import Learned
from reviewflow.gate.rows import LiveRecord, gate_rows, picked_rows
from reviewflow.gate.settings import GateContext, GateSettings
from reviewflow.gate.verdict import (
    CURRENT,
    LIVE_CONFIDENT,
    LIVE_FAMILIARITY,
    LIVE_PREDICTED,
    LIVE_PROBABILITIES,
    PREDICTED,
    Verdict,
)
from reviewflow.model_card import ModelCard
from reviewflow.tasks.decision import Decision
from reviewflow.tasks.metrics import note_coverage, scores_of
from reviewflow.tasks.scores import Scores, Slices


@dataclass(frozen=True)
class Live:
    card: ModelCard
    record: LiveRecord | None = None
    """None, as is the verdict, if the workspace has lost them."""
    verdict: Verdict | None = None


class Hearing:
    def __init__(
        self,
        card: ModelCard,
        fitted: pd.DataFrame,
        crossed: CrossedAnswers | None,
        live: Live | None,
        context: GateContext,
    ) -> None:
        """`fitted` are the rows that the candidate learned from. Their texts are not needed."""
        self._card, self._decision = card, Decision.of(card)
        self._live, self._record, self._context = live, live.record if live else None, context
        self.learned = Learned.of(fitted, crossed)
        self._learning = Learning(self.learned.classes, self._decision.task)
        if self._record and context.warm_start:
            self.learned = self.learned.inheriting(
                self._record.learned, in_folds=context.warm_folds
            )

    def questions(self, judged: pd.DataFrame, mistakes: pd.DataFrame | None) -> list[pd.DataFrame]:
        """The gate's rows, easy ones to try the export on, and those of spans of `mistakes`."""
        rows = gate_rows(judged, self.learned, self._record, self._context)
        if self._live and not self._record:
            rows = rows.assign(**{LIVE_PROBABILITIES: None, LIVE_FAMILIARITY: np.nan})
        picked = rows[:0]
        if self._record and mistakes is not None:
            picked = picked_rows(mistakes[~mistakes[JUDGED]], self._record, len(self._card.classes))
        return [rows, easy_rows(rows, self._decision), picked]

    def verdict(
        self,
        answered: list[pd.DataFrame],
        slices: list[Slices],
        faults: list[str],
        gate: GateSettings,
    ) -> Verdict:
        """From `questions` with the models' answers, and each model's accuracy by slice."""
        rows, easy, picked = answered
        live, baseline, live_scores = self._live, None, None
        if live and len(picked):
            answers = pd.DataFrame(list(picked[LIVE_PROBABILITIES]), columns=live.card.classes)
            ordered = answers.reindex(columns=self._card.classes, fill_value=0).to_numpy(np.float32)
            self.learned = self.learned.answering(picked[KEY], ordered)
        if live:
            known = live.record.learned.classes if live.record else live.card.classes
            classes = set(known) - set(self._context.stray_classes)
            baseline = Baseline(
                classes, live.verdict, self._context.shortfall, self._context.vouched
            )
            live_scores = self._scores(rows, LIVE_PREDICTED, LIVE_CONFIDENT, slices[1])
        verdict = judge(
            rows,
            self._scores(rows, PREDICTED, CONFIDENT, slices[0]),
            gate,
            learned=self._learning,
            faults=faults,
            baseline=baseline,
            live=live_scores,
        )
        verdict.checks += coverage_checks(rows, self._card, live.card if live else None, gate)
        verdict.checks += export_faults(easy)
        return verdict

    def _scores(self, rows: pd.DataFrame, answer: str, confident: str, slices: Slices) -> Scores:
        rows = rows[rows[CURRENT]]
        scores, sure = (
            scores_of(rows[LABEL], rows[answer], self._decision.task),
            rows[rows[confident]],
        )
        note_coverage(scores, len(sure), int((sure[LABEL] == sure[answer]).sum()))
        scores.slices = slices
        return scores
