"""A pushed model's scores on labelled data."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reviewflow import progress
from reviewflow.api.tables import Data, as_files, with_columns
from reviewflow.api.trained_columns import read_as_trained
from reviewflow.corpus.labels import unify_labels
from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.corpus.summary import RowCounts, Skip
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT
from reviewflow.notebook import Shown
from reviewflow.pipeline.runs.request import as_sources
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.settings.schema import Settings
from reviewflow.store.releases import Release
from reviewflow.tasks.metrics import calibration_gaps, scores_from_counts
from reviewflow.tasks.scores import Scores
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace


class Evaluation(Shown, Scores):
    rows: RowCounts  # type: ignore[assignment]
    version: int
    calibration_error: float
    """The mean gap between score and accuracy, over 15 bins of the score."""
    unseen_labels: dict[str, int]
    """Rows by label that the model does not know. They count as mistakes."""
    skips: list[Skip]
    text_column: str
    label_column: str | None


def evaluate(
    data: Data,
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """Score every row, also those that the model was trained on.

    Unless `settings` say how to read the data, it is read as the model's training data was.
    """
    opened, settings = Workspace.open(workspace), with_columns(settings, text, label)
    named = settings.name if "name" in settings.model_fields_set else None
    export = opened.export(opened.choose_model(model or named), version)
    release = Release.read(export)
    stored = release.settings if release else {}
    labels = LabelSettings.model_validate(
        stored.get("labels", {}) | settings.labels.model_dump(exclude_unset=True)
    )
    with as_files(data) as files, chatter_to(None), Classifier(export) as classifier:
        sources = as_sources(files)

        def score(reading: DataSettings) -> Evaluation:
            return _score(classifier, export, sources, reading, labels, opened.downloads)

        return read_as_trained(score, settings.data, export, [TEXT, LABEL])


def _score(
    classifier: Classifier,
    export: Path,
    sources: list[str],
    data: DataSettings,
    labels: LabelSettings,
    downloads: Path,
) -> Evaluation:
    corpus = read_corpus(sources, data, labels, part="test", downloads=downloads)
    hits: Counter[str] = Counter()
    actual: Counter[str] = Counter()
    answered: Counter[str] = Counter()
    gaps = np.zeros(1)
    for batch in corpus.batches():
        written = batch[LABEL].to_pylist()
        spellings = unify_labels(Counter(written), [*classifier.classes, *actual])
        truths = [spellings[label] for label in written]
        answers = classifier.predict(batch[TEXT].to_pylist())
        right = np.array(truths, object) == np.array(answers.labels, object)
        hits.update(truth for truth, hit in zip(truths, right, strict=True) if hit)
        actual.update(truths)
        answered.update(answers.labels)
        gaps = gaps + calibration_gaps(answers.scores, right)
        progress.report("Scoring", f"{actual.total():,} rows")
    if not actual:
        raise DataError(f"There are no labelled rows in {', '.join(sources)}.")
    progress.report("Scoring", f"{actual.total():,} rows", finished=True)
    summary = corpus.summary
    return Evaluation(
        **scores_from_counts(hits, actual, answered).model_dump(exclude={"rows"}),
        rows=summary.rows,
        version=int(export.name),
        calibration_error=np.abs(gaps).sum() / actual.total(),
        unseen_labels={
            n: rows for n, rows in sorted(actual.items()) if n not in classifier.classes
        },
        skips=summary.skips,
        text_column=summary.text_column,
        label_column=summary.label_column,
    )
