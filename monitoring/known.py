"""What a version knows: texts like those that it learned from, and how it did on held-out ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reviewflow.examples.staging import sample_staged
from reviewflow.features import CONFIDENT, FAMILIARITY, LABEL, PROBABILITIES, SCORE, TEXT
from reviewflow.gate.verdict import CURRENT, PREDICTED, SCORES_FILE
from reviewflow.model_card import ModelCard
from reviewflow.monitoring.answering import Signals
from reviewflow.storage import readable
from reviewflow.store.versions import Version, spans_of
from reviewflow.tasks.decision import Decision
from reviewflow.workspace import Workspace

_TEXTS = 5000


@dataclass(frozen=True)
class Known:
    texts: list[str]
    """In random order. Empty after a purge."""
    held_out: Signals | None
    """For the gate's rows. None if their record is gone."""
    right: np.ndarray
    """Which of those it answered rightly."""


def known_to(workspace: Workspace, version: Version, card: ModelCard) -> Known:
    held_out, right, judged_texts = None, np.empty(0, bool), []
    if version.evaluation:
        rows = pd.read_parquet(readable(version.evaluation / SCORES_FILE))
        rows = rows[rows[CURRENT]]
        held_out, right = _signals(rows, card), (rows[LABEL] == rows[PREDICTED]).to_numpy()
        judged_texts = rows[TEXT].dropna().tolist()
    # A file of the model's mistakes is no sample of its traffic.
    spans = [span for span in spans_of(version) if span.staged and not span.mistakes]
    folders = [workspace.spans / str(span.staged) for span in spans]
    if folders and all(map(Path.is_dir, folders)):
        texts = sample_staged(folders, [TEXT], _TEXTS)[TEXT].to_pylist()
    else:
        texts = judged_texts
    return Known(_shuffled(texts)[:_TEXTS], held_out, right)


def _signals(rows: pd.DataFrame, card: ModelCard) -> Signals:
    decision = Decision.of(card)
    task, sureness = decision.task, rows[SCORE].to_numpy(float)
    if task.tagged:
        sureness = decision.sureness(np.stack(rows[PROBABILITIES]))
    return Signals(
        sureness,
        task.marks(task.encode(rows[PREDICTED])),
        rows[CONFIDENT].to_numpy(bool) if CONFIDENT in rows else np.ones(len(rows), bool),
        rows[FAMILIARITY].to_numpy(float) if FAMILIARITY in rows else np.full(len(rows), np.nan),
    )


def _shuffled(texts: Iterable[str]) -> list[str]:
    return np.random.default_rng(0).permutation(np.array(texts, object)).tolist()
