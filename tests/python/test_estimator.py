"""`TextClassifier` in scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_validate

from reviewflow import DataError, TextClassifier
from tests.quick import PRESET, QUICK
from tests.reviews import reviews


def test_cross_validation_and_pickling():
    texts, labels = zip(*reviews(1600), strict=True)
    table = pd.DataFrame({"id": range(len(texts)), "review": texts})
    # A run alone would take these two for one class.
    y = np.array(["Yes" if label == labels[0] else "yes" for label in labels])
    estimator = TextClassifier(PRESET, QUICK, text="review")
    scoring = ["accuracy", "roc_auc", "neg_log_loss"]
    found = cross_validate(
        estimator, table, y, cv=2, scoring=scoring, return_estimator=True, error_score="raise"
    )
    assert min(found["test_accuracy"]) > 0.65
    assert min(found["test_roc_auc"]) > 0.7
    fitted, new = found["estimator"][0], table[:20].assign(review=[None, *texts[:19]])
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.classes_.tolist() == ["Yes", "yes"]
    np.testing.assert_array_equal(copy.predict_proba(new), fitted.predict_proba(new))
    assert (copy.predict(new) == copy.classes_[copy.predict_proba(new).argmax(1)]).all()


def test_misuse_is_refused_before_any_training():
    with pytest.raises(NotFittedError):
        TextClassifier().predict(["a"])
    with pytest.raises(DataError, match="labels are missing"):
        TextClassifier().fit(["a", "b"], ["x", None])
    with pytest.raises(ValueError, match="inconsistent numbers"):
        TextClassifier().fit(["a", "b"], [0, 1, 1])
