"""The head, the sample that it learns from, and the cascade."""

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.models.pretrained.cascade import ALWAYS, fit_cascade, threshold_for
from reviewflow.models.pretrained.encoding.sample import Candidates, draw
from reviewflow.models.pretrained.head import Lessons, fit_head
from reviewflow.models.pretrained.ridge import fit_ridge
from tests.evidence.data import truth_of

THREE = truth_of(np.arange(3)).task


@settings(max_examples=20)
@given(st.lists(st.integers(-2, 6), min_size=2, max_size=20).filter(lambda g: len(set(g)) > 1))
def test_left_out_scores_are_those_of_a_fit_without_the_group(groups):
    random, groups = np.random.default_rng(0), np.array(groups)
    points, targets = random.normal(size=(2, len(groups), 5)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    found = fit_ridge(points, targets, groups, 0.1).left_out
    for group in set(groups):
        out = groups == group
        rest = fit_ridge(points[~out], targets[~out], groups[~out], 0.1)
        expected = np.exp(points[out] @ rest.points.T - 1) @ rest.weights
        np.testing.assert_allclose(found[out], expected, atol=1e-3)


def test_near_copies_do_not_give_random_labels_away():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(200), 2)
    vectors = random.normal(size=(200, 60))[groups] + random.normal(0, 0.01, (400, 60))
    labels = random.integers(2, size=200)[groups]

    def accuracy(groups):
        head = fit_head(
            vectors.astype(np.float32),
            3,
            Lessons(labels, groups, np.arange(400), truth_of(labels).task),
        )
        return np.mean(head.left_out.argmax(1) == labels)

    assert accuracy(groups) < 0.6 < 0.95 < accuracy(np.arange(400))


def candidates(rows, length, *, crossed=False):
    numbers = np.arange(rows)
    labels = np.where(numbers < rows - 3, numbers % 2, 2)
    validating = (numbers % 10 == 0) & (labels < 2)
    return Candidates(numbers, labels, validating, np.full((1, rows), length), crossed)


def test_small_data_is_all_encoded_in_a_window_that_fits():
    sample = draw(candidates(1000, 384, crossed=True), np.ones(1), budget=200_000)
    assert (sample.window, sample.most_asked) == (192, 1)
    assert sample.rows[sample.places].tolist() == list(range(1000))


def test_large_data_is_sampled_with_its_rare_classes_and_validation_rows_first():
    given = candidates(20_000, 100)
    sample = draw(given, np.ones(1), budget=200_000)
    assert 100 < len(sample.rows) <= 2_000
    assert np.sum(given.labels[sample.rows] == 2) == 3
    assert given.validating[sample.rows].mean() > 0.9
    assert np.array_equal(np.flatnonzero(sample.places >= 0), np.sort(sample.rows))
    assert sample.most_asked == pytest.approx(0.1)


def opinions(labels, strength, seed):
    """Calibrated logits."""
    noise = np.random.default_rng(seed).normal(size=(len(labels), 3))
    return strength * (strength * np.eye(3)[labels] + noise)


def test_the_cascade_asks_less_the_more_the_quick_members_know():
    labels, asked = np.arange(6000) % 3, []
    for strength in (1, 3):
        quick = scipy.special.softmax(opinions(labels, strength, 0), 1)
        head = opinions(labels, 2, 1)
        blended = fit_cascade(quick, [head], truth_of(labels)).blended(quick, [head])
        asks = quick.max(1) < threshold_for(THREE, quick, blended, np.ones(3), quick, 1)
        right = np.where(asks[:, None], blended, quick).argmax(1) == labels
        assert right.mean() > np.mean(blended.argmax(1) == labels) - 0.003
        assert right.mean() > max(np.mean(one.argmax(1) == labels) for one in (quick, head))
        asked.append(asks.mean())
    assert asked[1] == pytest.approx(0.3, abs=0.01)
    assert asked[0] > 0.8
    assert threshold_for(THREE, quick[:50], blended[:50], np.ones(3), quick, 1) == ALWAYS


def test_the_cascade_asks_more_where_a_rare_class_is_favoured():
    labels = np.minimum(np.arange(6000) % 50, 2)
    sizes = np.bincount(labels)
    quick, head = (
        scipy.special.softmax(opinions(labels, 1.5, 0) + np.log(sizes), 1),
        opinions(labels, 1.5, 1),
    )
    blended = fit_cascade(quick, [head], truth_of(labels)).blended(quick, [head])
    plain, favoured = (
        np.mean(quick.max(1) < threshold_for(THREE, quick, blended, favour, quick, 1))
        for favour in (np.ones(3), sizes.mean() / sizes)
    )
    assert favoured > 1.5 * plain


def test_a_head_that_knows_nothing_gets_no_say():
    labels = np.arange(3000) % 3
    quick = scipy.special.softmax(opinions(labels, 2, 0), 1)
    noise = opinions(np.random.default_rng(2).permutation(labels), 2, 1)
    weights = fit_cascade(quick, [noise], truth_of(labels)).weights
    assert weights == pytest.approx([1, 0], abs=0.1)
