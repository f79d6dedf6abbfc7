"""The thresholds behind `confident`, on answers whose true precision is known."""

import numpy as np
import pytest

from reviewflow.tasks.abstention import (
    NOTHING_KNOWN,
    AbstainSettings,
    best_promise,
    least_familiarity,
    promise,
)


def answers(rows, seed, overconfidence=0.0):
    """Sureness is even between 0.6 and 1, so a threshold's true precision is its mean above."""
    random = np.random.default_rng(seed)
    sureness = random.uniform(0.6, 1, rows)
    return sureness, random.random(rows) < sureness - overconfidence


@pytest.mark.parametrize("rows", [60, 300, 3000])
@pytest.mark.parametrize("overconfidence", [0, 0.06, 0.11])
def test_a_promise_is_seldom_broken_however_wrong_the_scores(rows, overconfidence):
    found = [promise(*answers(rows, seed, overconfidence), 0.9) for seed in range(400)]
    broken = [one for one in found if one and (one.least_sureness + 1) / 2 - overconfidence < 0.9]
    assert len(broken) <= 0.05 * len(found)


def test_with_rows_enough_nearly_all_the_coverage_is_kept():
    coverages = [promise(*answers(3000, seed), 0.9).answers / 3000 for seed in range(50)]
    assert np.mean(coverages) > 0.5 - 0.08


def test_too_few_rows_promise_nothing_though_all_are_right():
    assert promise(np.linspace(0.9, 1, 28), np.ones(28, bool), 0.9) is None
    assert promise(np.linspace(0.95, 1, 29), np.ones(29, bool), 0.9).answers == 29
    assert promise(np.empty(0), np.empty(0, bool), 0.9) is None


def test_answers_that_are_equally_sure_stand_or_fall_together():
    assert promise(np.ones(1000), np.arange(1000) < 800, 0.9) is None


def test_what_can_be_had_instead_can_then_be_asked_for():
    evidence = answers(500, 0, 0.15)
    assert promise(*evidence, 0.95) is None
    lower = best_promise(*evidence, 0.95)
    assert 0.65 < lower.precision < 0.85
    assert promise(*evidence, lower.precision) == lower


@pytest.mark.parametrize(
    ("classes", "share", "lost"), [(2, None, 0.01), (150, None, 0.025), (2, 0.2, 0.2)]
)
def test_the_share_of_ordinary_texts_that_is_given_up(classes, share, lost):
    held_out, new = np.random.default_rng(0).normal(size=(2, 20_000))
    least = least_familiarity(held_out, AbstainSettings(unfamiliar=share), classes)
    assert np.mean(new < least) == pytest.approx(lost, rel=0.2)


def test_an_empty_text_is_unfamiliar_however_many_were_trained_on():
    held_out = np.r_[np.full(50, NOTHING_KNOWN), np.zeros(50)]
    for share in (None, 0):
        assert least_familiarity(held_out, AbstainSettings(unfamiliar=share), 2) > NOTHING_KNOWN
