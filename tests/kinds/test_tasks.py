"""How each kind of label is decided and scored."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from reviewflow.corpus.scale_finding import find_scale
from reviewflow.corpus.settings import LabelSettings
from reviewflow.errors import SettingsError
from reviewflow.models.training.mixing import answer_weights
from reviewflow.models.training.truth import Truth
from reviewflow.tasks import ops
from reviewflow.tasks.decision import Decision
from reviewflow.tasks.kinds import new_task
from reviewflow.tasks.metrics import scores_of
from reviewflow.tasks.tags import joined
from tests.kinds.made_up import rated, tagged

TAGS = new_task("multiple", ["b", "a", "c, d"])
# In the order that an older workspace gave them.
STARS = new_task("ordered", ["1", "10", "2"], values=[1, 10, 2], median=True)
TAG_SETS = st.sets(st.sampled_from(TAGS.classes)).map(joined)


@given(st.lists(TAG_SETS))
def test_tags_come_back_as_they_went_in(labels):
    assert TAGS.decode(TAGS.encode(labels)).tolist() == labels


@given(st.lists(st.tuples(TAG_SETS, TAG_SETS), max_size=30))
def test_tag_metrics_equal_scikit_learns(pairs):
    labels, answers = zip((joined(TAGS.classes), ""), *pairs, strict=True)
    found, arrays = scores_of(labels, answers, TAGS), (TAGS.encode(labels), TAGS.encode(answers))
    assert found.micro_f1 == pytest.approx(metrics.f1_score(*arrays, average="micro"))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(*arrays, average="macro"))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(*arrays))
    assert found.micro_f1_interval[0] <= found.micro_f1 <= found.micro_f1_interval[1]


def test_the_error_on_a_scale_is_in_its_own_units():
    found = scores_of(["1", "10", "2", "4"], ["10", "10", "1", "2"], STARS)
    assert found.mae == (9 + 0 + 1 + 2) / 4
    assert list(found.classes) == ["1", "2", "4", "10"]


def test_a_scale_answers_with_the_median_whatever_the_order_of_its_columns():
    probabilities = np.array([[0.4, 0.35, 0.25]], np.float32)
    assert Decision(STARS).labels(probabilities) == ["2"]
    assert Decision(STARS.model_copy(update={"median": False})).labels(probabilities) == ["1"]
    assert STARS.own_outputs(probabilities, None, ops.NUMPY)["expected"] == pytest.approx(4.4)


@pytest.mark.parametrize("task", [TAGS, STARS, new_task("single", "abc")], ids=lambda t: t.kind)
def test_the_graph_and_numpy_decide_alike(task):
    random = np.random.default_rng(0)
    probabilities = task.probabilities(random.normal(0, 2, (200, 3)).astype(np.float32))
    familiarity = random.normal(1, 1, 200).astype(np.float32)
    decision = Decision(task, np.array([0.2, 0.5, 0.7], np.float32), 0.4, task.classes[0])
    graph, given = ops.tensorflow(), tf.constant(probabilities)
    assert np.array_equal(decision.best(given, graph), decision.best(probabilities))
    confident = decision.confident(probabilities, familiarity)
    assert np.array_equal(decision.confident(given, tf.constant(familiarity), graph), confident)
    assert 0 < confident.sum() < np.sum(familiarity >= 0)
    assert not confident[decision.best(probabilities) == 0].any()


def test_a_rare_tag_gets_a_threshold_that_finds_it():
    random = np.random.default_rng(0)
    probabilities = TAGS.probabilities(random.normal([0, -1, -4], [3, 2, 1.3], (20_000, 3)))
    targets = random.random(probabilities.shape) < probabilities
    half = slice(10_000)
    truth = Truth.of(TAGS, targets[half], targets)
    thresholds = answer_weights(probabilities[half], truth, "macro_f1")

    def f1(threshold):
        answers = probabilities[10_000:] >= threshold
        return metrics.f1_score(targets[10_000:], answers, average=None)

    best = np.max([f1(threshold) for threshold in np.arange(0.05, 0.6, 0.05)], axis=0)
    assert (f1(thresholds) > best - 0.02).all()
    assert f1(0.5)[2] < best[2] / 2


def scale_of(classes, column="label", rows=(), **settings):
    def sample():
        return [text for text, _ in rows], [label for _, label in rows]

    return find_scale(classes, LabelSettings(**settings), column, sample, expected=False)


@pytest.mark.parametrize(
    ("classes", "column", "values"),
    [
        (["1", "10", "2"], "Star rating", [1, 10, 2]),
        (["1 star", "2 stars", "5 Stars"], "label", [1, 2, 5]),
        (["3/5", "4,5/5", "5/5"], "label", [3, 4.5, 5]),
        (["★☆☆", "★★☆", "★★★"], "label", [1, 2, 3]),
        (["high", "Low", "medium"], "label", [3, 1, 2]),
        (["negative", "neutral", "positive", "very_positive"], "label", [1, 2, 3, 4]),
        (["negative", "neutral", "positive"], "label", None),
        (["0", "1", "2"], "label", None),
        (["1", "5"], "rating", None),
        (["1", "2", "n/a"], "rating", None),
    ],
)
def test_scales_that_names_give_away(classes, column, values):
    assert scale_of(classes, column) == values


def test_bare_numbers_are_a_scale_only_if_the_words_follow_them():
    rows = rated(600, stars=range(5))
    assert scale_of(list("01234"), rows=rows) == [0, 1, 2, 3, 4]
    topics = {}
    ids = [(t, str(topics.setdefault(tags[0], len(topics)))) for t, tags in tagged(900) if tags]
    assert scale_of(list("0123"), rows=ids) is None
    assert scale_of(list("01234"), rows=rows, kind="single") is None


def test_an_order_that_names_do_not_give_is_asked_for():
    assert scale_of(["bronze", "Gold", "iron"], order=["iron", "bronze", "gold"]) == [2, 3, 1]
    with pytest.raises(SettingsError, match=r"labels\.order"):
        scale_of(["bronze", "gold", "iron"], kind="ordered")
    with pytest.raises(SettingsError, match="lacks 'iron'"):
        scale_of(["bronze", "gold", "iron"], order=["bronze", "gold"])
