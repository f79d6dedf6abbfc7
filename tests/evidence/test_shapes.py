"""Data of other shapes than two even classes of English."""

import numpy as np
import pytest

from reviewflow.errors import SettingsError
from reviewflow.models.registry import check_family
from tests.evidence.data import prepare
from tests.reviews import reviews
from tests.trainer.stages import settings_of


def answers(prepared, scorer, texts):
    probabilities = scorer.probabilities(prepared.features(list(texts))).numpy()
    chosen = prepared.transformed.task.best(probabilities, scorer.answer_weights)
    return np.array(prepared.transformed.classes)[chosen]


def test_many_classes_in_a_script_without_spaces(tmp_path):
    """Classes differ only in the order of their characters, and one has no rows."""
    random, alphabet = np.random.default_rng(0), [chr(0x4E00 + code) for code in range(200)]
    marks = [first + second for first in alphabet[:6] for second in alphabet[:6]]

    def row(number):
        around = ["".join(random.choice(alphabet[6:], random.integers(1, 6))) for _ in range(2)]
        return marks[number % len(marks)].join(around), f"{number % len(marks):02}"

    rows = [row(number) for number in range(900)]
    classes = ["gone", *sorted({label for _, label in rows})]
    unlabelled = [(row(number)[0], "") for number in range(200)]
    splits = {"train": rows[:600], "validation": rows[600:650], "unlabelled": unlabelled}
    prepared = prepare(tmp_path, splits, classes=classes)
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("".join(f"{c} {ord(c) % 7} 1 -2\n" for c in alphabet[:50]), encoding="utf-8")
    fitted = prepared.fit(preset="accurate", model__units=8, model__vectors=vectors)

    texts, labels = zip(*rows[650:], strict=True)
    assert np.mean(answers(prepared, fitted.scorer, texts) == labels) > 0.97
    assert fitted.log.notes["words with a pretrained vector"] == "50 of 200"
    assert fitted.log.notes["model-labelled rows"] == 200
    assert fitted.log.epochs[-1]["val_loss"] < fitted.log.epochs[-2]["val_loss"]
    features = prepared.features([texts[0]])
    tokens, weights = fitted.scorer.explain(features, [classes.index(labels[0])], prepared.features)
    assert tokens[0][np.argmax(weights[0])].numpy().decode() in marks[int(labels[0])]


def skewed_recalls(folder, *, crossed):
    """Of the rare class and of the common one, after training on 3% negative reviews."""
    rows = reviews(8000)
    rare = [row for row in rows if row[1] == "negative"]
    common = [row for row in rows if row[1] == "positive"]
    splits = {"train": common[:2700] + rare[:84], "validation": common[2700:3000] + rare[84:93]}
    prepared = prepare(folder, splits, crossed=crossed)
    scorer = prepared.fit().scorer
    unseen = (zip(*part, strict=True) for part in (rare[100:600], common[3000:3500]))
    return [np.mean(answers(prepared, scorer, texts) == labels) for texts, labels in unseen]


@pytest.mark.slow
def test_three_percent_of_one_class_is_found(tmp_path):
    recalls = skewed_recalls(tmp_path, crossed=False)
    assert recalls[0] > 0.35
    assert np.mean(recalls) > 0.7


@pytest.mark.slow
def test_with_folds_finding_it_raises_under_five_percent_of_false_alarms(tmp_path):
    rare, common = skewed_recalls(tmp_path, crossed=True)
    assert rare > 0.3
    assert common > 0.95


def test_a_handful_of_rows_and_no_validation(tmp_path):
    rows = [("good", "yes"), ("so good", "yes"), ("", "yes"), ("bad", "no"), ("so bad", "no")]
    prepared = prepare(tmp_path, {"train": rows})
    fitted = prepared.fit()
    assert answers(prepared, fitted.scorer, ["good", "bad"]).tolist() == ["yes", "no"]
    assert fitted.validation_probabilities.shape == (0, 2)


@pytest.mark.parametrize(
    ("preset", "change", "named"),
    [
        ("default", {"text__length": 50}, "text.length"),
        ("accurate", {"model__cell": "gru"}, "model.cell"),
        ("default", {"model__units": [8, 8]}, "model.units"),
        ("lstm", {"model__members": 2}, "model.members"),
    ],
)
def test_a_setting_of_the_other_family_is_refused(preset, change, named):
    plain, changed = settings_of(preset), settings_of(preset, **change)
    check_family(plain.text, plain.model, plain.training)
    with pytest.raises(SettingsError, match=named):
        check_family(changed.text, changed.model, changed.training)
