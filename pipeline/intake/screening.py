"""Judges a new span by how the live model does on it, before it can spoil a training set."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from reviewflow.corpus.labels import unify_labels
from reviewflow.examples.staging import sample_staged
from reviewflow.features import EMPTY, KEY, LABEL, TEXT
from reviewflow.gate.collapse import collapse
from reviewflow.gate.rows import LiveRecord
from reviewflow.serving.classifier import Classifier
from reviewflow.store.versions import Version

_SAMPLE_ROWS = 3_000
# Relabelling up to this share of the texts that the live model knows is taken as correction.
_MOST_CORRECTED = 0.1


class Screen:
    def __init__(self, live: Version, max_empty_share: float) -> None:
        self._live, self._max_empty_share = live, max_empty_share

    @cached_property
    def _known(self) -> pd.DataFrame:
        assert self._live.evaluation
        record = LiveRecord.read(self._live.evaluation)
        return pd.concat([record.trained, record.blessed_on[[KEY, LABEL]]])

    def objection(self, staged: Path, row_count: int) -> str | None:
        """Why the span should be set aside, or None."""
        rows = sample_staged([staged], [TEXT, LABEL, KEY, EMPTY], _SAMPLE_ROWS).to_pandas()
        if rows[EMPTY].mean() > self._max_empty_share:
            return f"{rows[EMPTY].mean():.0%} of its texts are empty."
        verdict = self._live.verdict
        if verdict is None:
            return None
        scale = row_count / len(rows)
        spellings = unify_labels(rows[LABEL].value_counts().to_dict(), self._live.classes)
        rows = rows.assign(**{LABEL: rows[LABEL].map(spellings)}).drop_duplicates([KEY, LABEL])

        # The model has learned the texts that it knows, so they would hide bad new rows.
        pairs = pd.MultiIndex.from_frame(rows[[KEY, LABEL]])
        rows = rows[~pairs.isin(pd.MultiIndex.from_frame(self._known))]
        relabelled = rows[KEY].isin(self._known[KEY]) & rows[LABEL].isin(self._live.classes)
        share = relabelled.sum() * scale / len(self._known)
        if share > _MOST_CORRECTED:
            return (
                f"It changes the labels of {min(share, 1):.0%} of the texts that version "
                f"{self._live.number} was trained and judged on."
            )
        rows = rows[~relabelled]
        if rows.empty:
            return None
        with Classifier(self._live.export) as model:
            answers = pd.Series(model.predict(rows[TEXT].tolist()).labels).to_numpy()
        fallen = collapse(rows[LABEL].to_numpy(), answers, verdict.candidate)
        return fallen and (
            f"Version {self._live.number} has a mean recall of {fallen[0]:.0%} on it, against "
            f"{fallen[1]:.0%} on its own rows: the labels may be swapped, or the texts junk."
        )
