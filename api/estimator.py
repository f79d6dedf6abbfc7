"""The pipeline as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from reviewflow.api.run import run
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT
from reviewflow.frames import values_of
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.predictions import Predictions
from reviewflow.serving.texts import Columns, Given, Texts
from reviewflow.settings.schema import load_settings
from reviewflow.store.history import History
from reviewflow.workspace import Workspace

_CLASS_PREFIX = "class "


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Each `fit` is a whole run in a temporary workspace. The model stays in the estimator.

    `preset` and dotted `overrides` are those of `load_settings`; no reviewflow.toml is read. `text`
    names the columns of a table. A missing text counts as an empty one.
    """

    def __init__(
        self,
        preset: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        text: Columns = None,
    ) -> None:
        self.preset = preset
        self.overrides = overrides
        self.text = text

    def fit(self, X: Given, y: Any) -> Self:
        """Warns if the gate would have refused the model. `result_` has the run's verdict."""
        texts, y = self._texts(X), column_or_1d(y, warn=True)
        if None in values_of(y):
            raise DataError("Some labels are missing. Leave their rows out.")
        check_classification_targets(y)
        check_consistent_length(texts, y)
        classes, targets = np.unique(y, return_inverse=True)
        # By number, since a run would take labels such as "Yes" and "yes" for one class.
        rows = {TEXT: texts, LABEL: [f"{_CLASS_PREFIX}{target}" for target in targets]}
        settings = load_settings(os.devnull, preset=self.preset, overrides=self.overrides)
        with TemporaryDirectory() as folder:
            result = run(
                rows, text=TEXT, label=LABEL, workspace=folder, settings=settings, push=False
            )
            history = History(Workspace.open(folder))
            export = result.run and history.outputs(history.run(result.run)).export
            if not isinstance(export, Path):
                raise DataError(" ".join(["No model was trained.", *result.reasons]))
            files = (path for path in export.rglob("*") if path.is_file())
            self.export_ = {str(path.relative_to(export)): path.read_bytes() for path in files}
        if result.outcome == "refused":
            warnings.warn(f"The gate would refuse this model: {result.reasons[0]}", stacklevel=2)
        self.classes_, self.result_ = classes, result.model_copy(update={"report": None})
        self._model: Classifier | None = None
        return self

    def predict(self, X: Given) -> np.ndarray:
        """By the export's own decision, which may favour a rare class over the likeliest."""
        labels = self._answers(X).labels
        return self.classes_[[_number(label) for label in labels]]

    def predict_proba(self, X: Given) -> np.ndarray:
        answers = self._answers(X)
        probabilities = np.zeros((len(answers), len(self.classes_)))
        probabilities[:, [_number(name) for name in answers.classes]] = answers.probabilities
        # In float64, to which scikit-learn holds the sums.
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _texts(self, X: Given) -> list[str]:
        return [text or "" for text in Texts.of(X, self.text)]

    def _answers(self, X: Given) -> Predictions:
        check_is_fitted(self)
        if self._model is None:
            self._model = _loaded(self.export_)
        return self._model.predict(self._texts(X))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_model": None}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        return tags


def _number(name: str) -> int:
    return int(name.removeprefix(_CLASS_PREFIX))


def _loaded(export: Mapping[str, bytes]) -> Classifier:
    """A loaded model has read all its files."""
    with TemporaryDirectory() as folder, chatter_to(None):
        for name, content in export.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        return Classifier(Path(folder))
