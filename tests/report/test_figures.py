import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from reviewflow.reports.charts import Axis
from reviewflow.reports.confusion import MOST_CLASSES, confusion
from reviewflow.reports.curves import calibration, precision_recall, roc
from reviewflow.reports.pages import compact
from reviewflow.reports.passages import locate, passage
from reviewflow.reports.training import read_training


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_areas_match_scikit_learn_with_and_without_ties(decimals):
    random = np.random.default_rng(0)
    scores = random.random(500)
    wanted, scores = random.random(500) < scores, scores.round(decimals)
    assert roc(wanted, scores)[2] == pytest.approx(metrics.roc_auc_score(wanted, scores))
    average = metrics.average_precision_score(wanted, scores)
    assert precision_recall(wanted, scores, wanted.sum())[2] == pytest.approx(average)


def test_calibration_measures_overconfidence():
    right = np.array([True] * 60 + [False] * 40 + [True] * 70 + [False] * 30)
    points, gap = calibration(right, np.repeat([0.6, 0.9], 100))
    assert np.allclose(points, [(0.6, 0.6), (0.9, 0.7)])
    assert gap == pytest.approx(0.1)


@pytest.mark.parametrize("classes", [2, 46, 300])
def test_the_confusion_matrix_matches_scikit_learn_and_loses_no_row(classes):
    labels, answers = np.random.default_rng(0).integers(classes, size=(2, 3000)).astype(str)
    found = confusion(labels, answers)
    counts, shown = np.array(found.counts), len(found.classes)
    assert (len(counts), shown + found.others) == (min(classes, MOST_CLASSES), classes)
    assert counts.sum() == 3000
    expected = metrics.confusion_matrix(labels, answers, labels=found.classes)
    assert np.array_equal(counts[:shown, :shown], expected)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=4), st.floats(0, 1))
def test_an_axis_holds_its_values_under_a_few_ticks(values, share):
    for axis, held in [(Axis.over(values), values), (Axis.of_shares([share]), [share])]:
        assert all(0 <= axis.at(value) <= 100 for value in held)
        assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 7


@given(st.integers(0, 999_000_000))
def test_a_count_fits_a_small_cell(count):
    assert len(compact(count)) <= 4


def test_missing_and_overflowed_training_figures_are_left_out(tmp_path):
    (tmp_path / "history.json").write_text(
        '{"epochs": [{"loss": 0.5, "accuracy": NaN, "val_loss": null}], "batches": [], "notes": {}}'
    )
    [plot] = read_training(tmp_path).plots
    assert [line.points for line in plot.lines] == [[(1, 0.5)]]


@pytest.mark.parametrize(
    ("text", "tokens", "written"),
    [
        ("It’s GOOD, isn't it?", ["it's", "good", "isnt", "it", "?"], "It’s|GOOD|isn't|it|?"),
        ("A so-so film", ["a", "soso", "film"], "A|so-so|film"),
        ("정말 재미없다!!", ["정말", "재", "미", "없다"], "정말|재|미|없다"),
        ("İyi Straße ＯＫ", ["i̇yi", "strasse", "ok"], "İyi|Straße|ＯＫ"),
        ("فيلم رائع، جدا", ["فيلم", "رائع", "جدا"], "فيلم|رائع|جدا"),
        ("one two three", ["one", "[unknown]", "three"], "one|three"),
    ],
)
def test_tokens_are_found_as_they_were_written(text, tokens, written):
    marks = locate(text, [(token, 1.0) for token in tokens])
    assert "|".join(text[start:end] for start, end, _ in marks) == written


def test_characters_that_touch_are_one_driver():
    weights = [("너", 0.01), ("무", 0.01), ("실", 1), ("망", 1), ("이", -1), ("다", 0.5)]
    assert passage("너무 실망이다", weights).drivers == ["실망", "다"]


def test_a_model_that_read_only_the_end_marks_the_end():
    assert list(locate("bad, then bad end", [("bad", 1), ("end", 2)])) == [(10, 13, 1), (14, 17, 2)]


@given(st.text("abß한 !", max_size=40), st.lists(st.tuples(st.text("abs한"), st.floats(-9, 9))))
def test_marks_never_change_the_text(text, weights):
    assert "".join(piece for piece, _ in passage(text, weights).excerpt) == " ".join(text.split())


def test_the_excerpt_of_a_long_text_holds_its_strongest_word():
    tokens = ["so"] * 400 + ["dreadful", "fine"] + ["so"] * 400
    weights = [(token, {"dreadful": 2, "fine": -1}.get(token, 0.01)) for token in tokens]
    found = passage("<br />".join(tokens), weights)
    assert [piece for piece in found.excerpt if piece[1]] == [("dreadful", 1), ("fine", -0.5)]
    assert found.drivers == ["dreadful"]
    assert "".join(piece for piece, _ in found.whole) == " ".join(tokens)
