"""The labelled rows of a model's latest run, as the next run would have them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from reviewflow.corpus.copies import originals
from reviewflow.corpus.near_copies import sketches
from reviewflow.errors import InputError
from reviewflow.examples.staging import SPLIT_KEY
from reviewflow.features import CORRECTIONS_SPAN, GROUP, KEY, LABEL, TEXT
from reviewflow.gate.rows import LiveRecord
from reviewflow.monitoring.labelling.staged import newest_files
from reviewflow.monitoring.labelling.standing import Standing
from reviewflow.store.corrections import Corrections
from reviewflow.store.history import History
from reviewflow.store.records import Run, Span
from reviewflow.store.versions import live_version
from reviewflow.tasks.kinds import AnyTask
from reviewflow.tasks.tags import joined, tags_of
from reviewflow.workspace import StrPath, Workspace

# A column: whether `correct` has given or confirmed the label.
REVIEWED = "reviewed"
_AT_ONCE = 2_000


@dataclass(frozen=True)
class Labelled:
    history: History
    run: Run
    """The newest whose rows are still staged or, after a purge, the newest."""

    @classmethod
    def open(cls, workspace: StrPath, model: str | None, *, to_change: bool = False) -> "Labelled":
        """Raises InputError if the model has had no run."""
        history = History(Workspace.open(workspace))
        name = history.workspace.choose_model(model, to_change=to_change)
        found = [cls(history, run) for run in reversed(history.runs(name)) if run.classes]
        if not found:
            raise InputError(
                f"No model named {name!r} has been trained in {history.workspace.root}. "
                "Train one with `reviewflow run DATA`."
            )
        return next((one for one in found if one.has_texts), found[0])

    @property
    def workspace(self) -> Workspace:
        return self.history.workspace

    @property
    def spans(self) -> list[Span]:
        """Those of the user's own files."""
        return [span for span in self.run.spans_that_are("used") if span.name != CORRECTIONS_SPAN]

    @property
    def has_texts(self) -> bool:
        return all(map(self._is_staged, self.spans))

    @property
    def task(self) -> AnyTask:
        return self.run.task

    @property
    def corrections(self) -> Corrections:
        return Corrections(self.workspace, self.run.name)

    @cached_property
    def standing(self) -> Standing:
        """As they are when this is first asked."""
        settings = self.run.settings.labels.model_copy(update={"kind": self.run.kind})
        return Standing.of(self.corrections, self.corrections.batches(), self.spans, settings)

    def as_given(self, keys: Sequence[int]) -> pd.DataFrame:
        """The keys and labels of the data's rows with those keys, before any correction."""
        if self.has_texts:
            return self._read(self.spans, [KEY, LABEL], keys)
        live = live_version(self.history, self.run.name)
        if not (live and live.evaluation):
            return self._read([], [KEY, LABEL])
        record = LiveRecord.read(live.evaluation)
        rows = pd.concat([part[[KEY, LABEL]] for part in (record.learned.rows, record.blessed_on)])
        # What the live model had from corrections alone is no part of the data.
        own = rows[KEY].isin(keys) & ~rows[KEY].isin(self.corrections.added_keys())
        return rows[own & rows[LABEL].notna()]

    def rows(self) -> pd.DataFrame:
        """One for each text and label, in the order of their keys, with GROUP and REVIEWED.

        Raises InputError after a purge.
        """
        if not self.has_texts:
            raise InputError(
                f"The workspace no longer holds the rows of run {self.run.id}, as after `purge`. "
                "Give them to `reviewflow run` again."
            )
        rows, standing = self._read(self.spans, [KEY, LABEL, TEXT, SPLIT_KEY]), self.standing
        added = sorted(standing.rows.keys() - set(rows[KEY]))
        if added:
            more = {KEY: added, TEXT: [standing.rows[key] for key in added], SPLIT_KEY: added}
            rows = pd.concat([rows, pd.DataFrame(more)], ignore_index=True)
        rows[REVIEWED] = rows[KEY].isin(standing.labels)
        rows[LABEL] = rows[KEY].map(standing.labels).where(rows[REVIEWED], rows[LABEL])
        rows = rows[rows[TEXT].str.strip() != ""].drop_duplicates([KEY, LABEL])
        rows = rows.sort_values([KEY, LABEL], ignore_index=True)

        keys, split_keys = rows[KEY].to_numpy(), rows.pop(SPLIT_KEY).to_numpy()
        first = originals(keys, sketches_of(rows[TEXT].tolist()), pd.factorize(rows[LABEL])[0])
        return rows.assign(**{GROUP: np.where(split_keys == keys, split_keys[first], split_keys)})

    def eval_texts(self) -> list[str]:
        spans = [span for span in [self.run.eval_span] if span and self._is_staged(span)]
        return self._read(spans, [KEY, LABEL, TEXT])[TEXT].tolist()

    def _is_staged(self, span: Span) -> bool:
        return (self.workspace.spans / str(span.staged)).is_dir()

    def _read(
        self, spans: Sequence[Span], columns: list[str], only: Sequence[int] | None = None
    ) -> pd.DataFrame:
        tables = list(newest_files(self.workspace, spans, columns, only=only))
        if not tables:
            return pd.DataFrame(columns=columns)
        rows = pa.concat_tables(tables, promote_options="permissive").to_pandas()
        # A stray label or tag stays as it was written.
        classes = self.run.spellings
        names = {one: joined(classes.get(t, t) for t in tags_of(one)) for one in set(rows[LABEL])}
        return rows.assign(**{LABEL: rows[LABEL].map(names)})


def sketches_of(texts: Sequence[str]) -> np.ndarray:
    """In parts, since sketching takes many times the texts' size in memory."""
    parts = range(0, len(texts) + 1, _AT_ONCE)
    return np.concatenate([sketches(texts[at : at + _AT_ONCE]) for at in parts])
