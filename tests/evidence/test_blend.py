import numpy as np
import pytest
from scipy.special import expit

from reviewflow.models.evidence.blend import Belief, fit_blend
from reviewflow.models.training.mixing import answer_weights
from tests.evidence.data import calibration_error, truth_of

BELIEF = Belief(weights=(0.4, 2.5, 0.0), spreads=(0.2, 2.0, 0.5))


def drawn(rows, *, shift=0.0, spread=2.0):
    """True log-odds, labels drawn from them, and scores that say nothing."""
    random = np.random.default_rng(0)
    odds, noise = random.normal(0, spread, (2, rows, 1)).astype(np.float32)
    odds += shift
    return odds, (random.random(rows) < expit(odds[:, 0])).astype(int), noise


def test_a_timid_member_is_calibrated_and_a_useless_one_dropped():
    odds, labels, noise = drawn(20_000)
    blend = fit_blend(noise, odds / 5, truth_of(labels), BELIEF)
    np.testing.assert_allclose(blend.weights[:2], [0, 5], atol=0.15)
    assert calibration_error(blend.probabilities(noise, odds / 5), labels) < 0.015


@pytest.mark.parametrize("networks", [1, 3])
def test_no_network_has_more_say_than_the_linear_member(networks):
    odds, labels, noise = drawn(5000)
    belief = Belief(BELIEF.weights, BELIEF.spreads, networks)
    network, linear, _ = fit_blend(odds, noise, truth_of(labels), belief).weights
    assert network / linear == pytest.approx(networks, rel=0.05)


def test_without_held_out_rows_the_belief_stands_and_an_empty_class_is_never_given():
    nothing = np.empty((0, 3), np.float32)
    blend = fit_blend(nothing, nothing, truth_of(np.empty(0, int), np.array([5, 0, 5])), BELIEF)
    np.testing.assert_allclose(blend.weights, BELIEF.weights)
    scores = np.array([[0, 3, 0]], np.float32)
    assert blend.probabilities(scores, scores)[0, 1] < 1e-9


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.9, 0.1]] * 2 + [[0.0, 1.0]] * 2)
    assert calibration_error(probabilities, np.array([0, 1, 1, 1])) == pytest.approx(0.2)


def recalls(metric, **shape):
    odds, labels, _ = drawn(20_000, **shape)
    probabilities = expit(np.c_[-odds, odds])
    weights = answer_weights(probabilities, truth_of(labels), metric)
    answers = (probabilities * weights).argmax(1)
    return [np.mean(answers[labels == label] == label) for label in (0, 1)]


def test_a_rare_class_is_found_under_every_metric():
    rare = {"shift": -4.5, "spread": 1.5}  # 3% of rows, and almost never the likelier class
    for metric in ("accuracy", "macro_f1"):
        common, found = recalls(metric, **rare)
        assert common > 0.9
        assert found > 0.35
    assert min(recalls("balanced_accuracy", **rare)) > 0.7


def test_under_accuracy_mild_skew_keeps_the_likeliest_class():
    odds, labels, _ = drawn(20_000, shift=-1.5)
    weights = answer_weights(expit(np.c_[-odds, odds]), truth_of(labels), "accuracy")
    assert weights.tolist() == [1, 1]
