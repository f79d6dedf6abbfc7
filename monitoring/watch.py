"""Sets traffic beside what the live model knows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from threadpoolctl import threadpool_limits

from reviewflow import progress
from reviewflow.corpus.splits import essence
from reviewflow.model_card import ModelCard
from reviewflow.monitoring import drift, estimate
from reviewflow.monitoring.answering import Answerer, Signals
from reviewflow.monitoring.known import Known
from reviewflow.monitoring.logged import Stretch, Traffic
from reviewflow.monitoring.results import Findings, Monitored, Period
from reviewflow.monitoring.shifts import low, shifts
from reviewflow.monitoring.words import new_words

SAMPLE_TEXTS, PERIOD_TEXTS = 5000, 500
_COMPARED_TEXTS = 1500
# The work of scoring, in runs of a graph, for texts whose answers were not logged.
_RUNS, _RUNS_FOR_PERIODS = 120, 60
_LEAST_SCORED, _LEAST_SCORED_OF_LOGS = 1000, 250
_LEAST_NEW_SHARE = 0.02
_TOO_NEW, _TOO_UNFAMILIAR = 0.85, 0.5
_OFTEN_SHARE = 0.1
_EXAMPLES, _EXAMPLE_CHARACTERS = 10, 1000


@dataclass
class _Look:
    findings: Findings
    tested: bool = False
    """Whether there was enough to tell drift by."""
    scored: int = 0
    fresh: list[str] = field(default_factory=list)
    """Each text that the model is not known to have learned from, once."""
    oddest: list[str] = field(default_factory=list)


class Watch:
    def __init__(self, known: Known, card: ModelCard, answerer: Answerer) -> None:
        self._known, self._classes, self._answerer = known, card.classes, answerer
        self._known_texts = _distinct(known.texts)
        self._calibration = None
        if known.held_out and len(known.held_out) >= estimate.FEWEST_ROWS:
            self._calibration = estimate.Calibration.fit(known.held_out.sureness, known.right)
        self._guessing = 0 if card.kind == "multiple" else 1 / len(card.classes)

    def report(self, name: str, version: int, traffic: Traffic) -> Monitored:
        whole, known = traffic.whole, self._known
        progress.report("Comparing")
        least = _LEAST_SCORED_OF_LOGS if whole.requests else _LEAST_SCORED
        # Beside a busy server, BLAS's threads spend many times the work in waiting for each other.
        with threadpool_limits(1, "blas"):
            look = self._look(whole, _COMPARED_TEXTS, _RUNS, least)
            periods = self._periods(traffic)
        drifted, words = bool(look.findings.reasons), []
        if look.findings.new_share is not None and look.fresh:
            words = new_words(list(self._known_texts.values()), look.fresh, drifted=drifted)
        progress.report("Comparing", finished=True)
        return Monitored(
            **dict(look.findings),
            name=name,
            version=version,
            drifted=drifted,
            new_words=words,
            examples=[text[:_EXAMPLE_CHARACTERS] for text in look.oddest[:_EXAMPLES]],
            known_accuracy=known.right.mean() if len(known.right) else None,
            known_labels=self._shares(known.held_out) if known.held_out else {},
            scored=look.scored,
            dropped=traffic.dropped,
            notes=list(self._notes(whole, look)),
            periods=periods,
        )

    def _periods(self, traffic: Traffic) -> list[Period]:
        sampled, periods = sum(bool(one.sample) for one in traffic.periods.values()), []
        for start, stretch in sorted(traffic.periods.items()):
            when = datetime.fromtimestamp(start, UTC)
            progress.report("Comparing", f"{when:%Y-%m-%d %H:%M}")
            look = self._look(stretch, PERIOD_TEXTS, _RUNS_FOR_PERIODS / sampled, 0)
            drifted = bool(look.findings.reasons) if look.tested else None
            periods.append(
                Period(
                    **dict(look.findings), start=when, requests=stretch.requests, drifted=drifted
                )
            )
        return periods

    def _look(self, stretch: Stretch, compared: int, runs: float, least: int) -> _Look:
        look, seen = _Look(Findings(rows=stretch.rows)), stretch.seen
        self._compare_texts(look, [one.text for one in seen], compared)
        texts, signals = self._answerer.answer(seen, runs, least)
        look.scored = len(texts)
        if len(texts) >= min(stretch.rows, estimate.FEWEST_ROWS) > 0:
            self._compare_answers(look, texts, signals)
        self._estimate(look.findings, signals)
        return look

    def _compare_texts(self, look: _Look, texts: Sequence[str], most: int) -> None:
        traffic, known = _distinct(texts), self._known_texts
        look.fresh = [text for key, text in traffic.items() if key not in known]
        if min(len(traffic), len(known)) < drift.FEWEST_TEXTS:
            return
        look.tested, look.findings.new_share = True, 0.0
        if len(look.fresh) < drift.FEWEST_TEXTS:
            return
        # Stock phrases are on both sides. Left on only one, they would tell the two apart.
        others = [text for key, text in known.items() if key not in traffic]
        if 2 * len(others) < len(known) or len(others) < drift.FEWEST_TEXTS:
            others = list(known.values())
        found = drift.difference(others[:most], look.fresh[:most])
        share = found.new_share * len(look.fresh) / len(traffic)
        if share >= _LEAST_NEW_SHARE:
            look.findings.new_share = share
            roughly = "Nearly all" if share > 0.95 else f"About {share:.0%}"
            look.findings.reasons.append(f"{roughly} of the texts are unlike the training texts.")
            look.oddest = [look.fresh[at] for at in np.argsort(-found.novelty)]

    def _compare_answers(self, look: _Look, texts: list[str], signals: Signals) -> None:
        findings, held_out = look.findings, self._known.held_out
        findings.unsure_share = float(1 - signals.confident.mean())
        findings.labels = self._shares(signals)
        if not held_out:
            return
        findings.low_score_share = float(low(held_out.sureness, signals.sureness).mean())
        rows = list({essence(text): row for row, text in enumerate(texts)}.values())
        if min(len(rows), len(held_out)) < drift.FEWEST_TEXTS:
            return
        look.tested, once = True, signals.take(rows)
        findings.reasons += shifts(held_out, once, self._classes)
        if findings.reasons and not look.oddest:
            order = np.lexsort((once.sureness, np.nan_to_num(once.familiarity)))
            look.oddest = [texts[rows[at]] for at in order]

    def _estimate(self, findings: Findings, signals: Signals) -> None:
        new_share, fewest = findings.new_share or 0, estimate.FEWEST_ROWS
        if not self._known.held_out:
            findings.no_estimate = "The record of how this model did at the gate is gone."
        elif not self._calibration:
            findings.no_estimate = f"The gate judged this model on fewer than {fewest} rows."
        elif findings.rows < fewest:
            findings.no_estimate = f"There are fewer than {fewest} texts."
        elif len(signals) < fewest:
            findings.no_estimate = "Too few of these texts were scored. Look at a shorter time."
        elif new_share > _TOO_NEW or (signals.familiarity < 0).mean() > _TOO_UNFAMILIAR:
            findings.no_estimate = (
                "Most of the texts are unlike the training texts, so the model's scores say little "
                "about them. Label some, and use `reviewflow evaluate`."
            )
        else:
            findings.estimated_accuracy, findings.accuracy_interval = self._calibration.accuracy(
                signals.sureness, findings.rows, new_share, self._guessing
            )

    def _shares(self, signals: Signals) -> dict[str, float]:
        return dict(zip(self._classes, signals.marks.mean(0).tolist(), strict=True))

    def _notes(self, whole: Stretch, look: _Look) -> Iterable[str]:
        if not self._known_texts:
            yield (
                "The model's training texts are no longer kept, as after a purge, so only its "
                "answers were compared. They are kept again from the next push."
            )
        if not look.tested:
            yield (
                f"Drift was not tested: it takes {drift.FEWEST_TEXTS} different texts, both in the "
                "traffic and among those that the model is known by."
            )
        seen = Counter(one.text for one in whole.seen)
        if (most := max(seen.values(), default=0)) >= max(_OFTEN_SHARE * seen.total(), 10):
            yield (
                f"One text makes up {most / seen.total():.0%} of the traffic, as a health check "
                "might. The tests for drift count it once."
            )


def _distinct(texts: Iterable[str]) -> dict[bytes, str]:
    """Blank ones are left out, as they are from training."""
    return {key: text for text in texts if (key := essence(text))}
