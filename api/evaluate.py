"""A pushed model's scores on labelled data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from reviewflow import progress
from reviewflow.api.chosen_model import chosen_model
from reviewflow.api.evaluation import Evaluation, Tally
from reviewflow.api.tables import Data, as_files, with_columns
from reviewflow.api.trained_columns import read_as_trained, require_models_labels
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.labels import unify_labels
from reviewflow.corpus.reader import COLUMN_PREFIX, Corpus, read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.features import LABEL, TEXT
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.settings.schema import Settings
from reviewflow.store.releases import Release
from reviewflow.tasks.decision import Decision
from reviewflow.tasks.tags import count_tags, respelt
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

if TYPE_CHECKING:
    from reviewflow.store.records import Run


def evaluate(
    data: Data,
    *,
    text: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    slices: str | Sequence[str] = (),
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    run: int | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """Score every row, also those that the model was trained on.

    Unless `settings` say how to read the data, it is read as the model's training data was.
    `slices` name columns, for the accuracy on each of their values. Raises DataError if the data
    has no labels that the model knows.
    """
    opened, settings = Workspace.open(workspace), with_columns(settings, text, label)
    named = settings.name if "name" in settings.model_fields_set else None
    columns = list(dict.fromkeys([slices] if isinstance(slices, str) else slices))
    with (
        chosen_model(opened, model or named, version, run) as chosen,
        as_files(data) as files,
        chatter_to(None),
        Classifier(chosen.export) as classifier,
    ):
        release = Release.read(chosen.export)
        run = release.run if release else run
        stored = release.settings if release else _settings_of(opened, run)
        labels = LabelSettings.model_validate(
            stored.get("labels", {}) | settings.labels.model_dump(exclude_unset=True)
        )
        paths = resolve_sources(files, opened.downloads)

        def score(reading: DataSettings) -> Evaluation:
            corpus = read_corpus(
                paths, reading, labels, columns=columns, part="test", known=classifier.classes
            )
            tally = _score(classifier, corpus, columns)
            require_models_labels(
                ", ".join(map(str, paths[:3])),
                corpus.summary.label_column or "",
                tally.actual,
                classifier.classes,
                asked_for=bool(reading.label),
                was_trained_on=lambda column: column in _label_columns(opened, run),
            )
            return tally.evaluation(corpus.summary, chosen.version, classifier.card.kind)

        read_with = stored.get("data", {})
        trained = DataSettings(text=read_with.get("text", []), label=read_with.get("label"))
        return read_as_trained(score, settings.data, trained)


def _score(classifier: Classifier, corpus: Corpus, columns: list[str]) -> Tally:
    tally = Tally(Decision.of(classifier.card), columns)
    progress.report("Scoring")
    for batch in corpus.batches():
        written = batch[LABEL].to_pylist()
        spellings = unify_labels(count_tags(written), [*classifier.classes, *tally.actual])
        answers = classifier.predict(batch[TEXT].to_pylist())
        slices = {column: batch[COLUMN_PREFIX + column].to_pylist() for column in columns}
        tally.add([respelt(label, spellings, corpus.tagged) for label in written], answers, slices)
        progress.report("Scoring", f"{tally.rows:,} rows")
    progress.report("Scoring", f"{tally.rows:,} rows", finished=True)
    return tally


def _record(workspace: Workspace, run: int) -> "Run":
    """The history is slow to open, so this is asked last."""
    from reviewflow.store.history import History

    return History(workspace).run(run)


def _settings_of(workspace: Workspace, run: int | None) -> dict[str, Any]:
    return _record(workspace, run).settings.model_dump(mode="json") if run else {}


def _label_columns(workspace: Workspace, run: int | None) -> set[str | None]:
    """Those that the model's own data had."""
    spans = _record(workspace, run).spans if run else []
    return {span.summary.label_column for span in spans if span.summary}
