"""Judges a new span by how the live model does on it, before it can spoil a training set."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from reviewflow.corpus.labels import unify_labels
from reviewflow.examples.staging import sample_staged
from reviewflow.features import EMPTY, KEY, LABEL, LIVE_TEXT, PROBABILITIES, TEXT
from reviewflow.gate.answers import Answered
from reviewflow.gate.collapse import collapse
from reviewflow.gate.learned import keys_of
from reviewflow.gate.mistakes import are_mistakes, are_mistakes_of_tags
from reviewflow.gate.renames import describe_rename, renamed_in_file
from reviewflow.gate.rows import LiveRecord
from reviewflow.gate.verdict import PREDICTED
from reviewflow.model_card import ModelCard
from reviewflow.serving.classifier import Classifier
from reviewflow.store.versions import Version
from reviewflow.tasks.scores import Scores
from reviewflow.tasks.tags import count_tags, respelt, tags_of

_SAMPLE_ROWS = 3_000
# The live model scores no more of them than this: an encoder is slow, and these are plenty.
_SCORED_ROWS = 500
# Relabelling up to this share of the texts that the live model knows is taken as correction.
_MOST_CORRECTED = 0.1


@dataclass(frozen=True)
class Finding:
    objection: str | None = None
    """Why the span should be set aside."""
    mistakes: bool = False
    """The live model does badly on it because its rows were picked for that."""
    familiar: bool = False
    """The live model has learned most of its rows."""


class Screen:
    def __init__(self, live: Version, max_empty_share: float) -> None:
        self._live, self._max_empty_share = live, max_empty_share

    @cached_property
    def _record(self) -> LiveRecord:
        assert self._live.evaluation
        return LiveRecord.read(self._live.evaluation)

    def examine(self, staged: Path, row_count: int, corrected: Collection[int] = ()) -> Finding:
        """`corrected` are the keys of texts whose labels here will be overruled."""
        rows = sample_staged(
            [staged], [TEXT, LIVE_TEXT, LABEL, EMPTY, KEY], _SAMPLE_ROWS
        ).to_pandas()
        if rows[EMPTY].mean() > self._max_empty_share:
            return Finding(f"{rows[EMPTY].mean():.0%} of its texts are empty.")
        verdict = self._live.verdict
        if verdict is None:
            return Finding()
        scale = row_count / len(rows)
        rows = rows[~rows[KEY].isin(list(corrected))]
        if rows.empty:
            return Finding(familiar=True)
        spellings = unify_labels(count_tags(rows[LABEL]), self._live.classes)
        labels = rows[LABEL].map(lambda label: respelt(label, spellings, tagged=True))
        texts = rows[LIVE_TEXT].fillna(rows[TEXT])
        rows = rows.assign(**{TEXT: texts, KEY: keys_of(texts), LABEL: labels})
        rows = rows.drop_duplicates([KEY, LABEL])

        # The model has learned the texts that it knows, so they would hide bad new rows.
        parts = (self._record.learned.rows, self._record.blessed_on)
        known = pd.concat([part[[KEY, LABEL]] for part in parts]).drop_duplicates()
        pairs = pd.MultiIndex.from_frame(rows[[KEY, LABEL]])
        rows = rows[~pairs.isin(pd.MultiIndex.from_frame(known))]
        familiar = 2 * len(rows) < len(pairs)
        relabelled = rows[KEY].isin(known[KEY]) & self._knows(rows[LABEL])
        share = relabelled.sum() * scale / len(known)
        if share > _MOST_CORRECTED:
            return Finding(
                f"It changes the labels of {min(share, 1):.0%} of the texts that version "
                f"{self._live.number} was trained and judged on."
            )
        rows = rows[~relabelled]
        if rows.empty:
            return Finding(familiar=familiar)
        rows = rows.sample(min(len(rows), _SCORED_ROWS), random_state=0)
        found = self._by_answers(rows[TEXT].tolist(), rows[LABEL].to_numpy(), verdict.candidate)
        return replace(found, familiar=familiar)

    def _knows(self, labels: Collection[str]) -> np.ndarray:
        classes = set(self._live.classes)
        return np.array([classes.issuperset(tags_of(label)) for label in labels], bool)

    def _by_answers(self, texts: list[str], labels: np.ndarray, own: Scores) -> Finding:
        with Classifier(self._live.export) as model:
            found = model.predict(texts)
        answers = np.array(found.answers, object)
        for new, old in renamed_in_file(labels, answers, own):
            if new not in self._live.classes:
                return Finding(describe_rename(new, old))
        if not (fallen := collapse(labels, answers, own)):
            return Finding()
        card, blessed = ModelCard.read(self._live.export), self._record.blessed_on
        assert card
        old_class = self._knows(labels)
        here = Answered.of(card, *(a[old_class] for a in (found.probabilities, answers, labels)))
        before = Answered.of(
            card,
            np.stack(list(blessed[PROBABILITIES])),
            *(blessed[name].to_numpy() for name in (PREDICTED, LABEL)),
        )
        tagged = card.kind == "multiple"
        if (
            are_mistakes_of_tags(here, before)
            if tagged
            else are_mistakes(here, before, len(card.classes))
        ):
            return Finding(mistakes=True)
        return Finding(
            f"Version {self._live.number} has a mean recall of {fallen[0]:.0%} on it, against "
            f"{fallen[1]:.0%} on its own rows, and not as when it errs: the labels may be "
            "swapped, or the texts junk."
        )
