"""The gate's checks on made-up answers for tags, scales and abstention."""

import numpy as np
import pandas as pd
import pytest

from reviewflow.gate.baseline import Baseline, Learning
from reviewflow.gate.coverage import coverage_checks
from reviewflow.gate.judge import judge
from reviewflow.gate.noise import paired_tag_gain
from reviewflow.gate.settings import GateSettings
from reviewflow.model_card import ModelCard
from reviewflow.tasks.kinds import new_task
from reviewflow.tasks.metrics import scores_of

TAGS = new_task("multiple", "abcdef")
STARS = new_task("ordered", "12345", values=[1, 2, 3, 4, 5], median=True)
SHARES = np.array([0.6, 0.3, 0.2, 0.1, 0.1, 0.05])


def failed(task, metric, labels, ours, theirs=None, **settings):
    rows = pd.DataFrame({"label": labels, "predicted": ours, "live_predicted": theirs})
    rows = rows.assign(length=40, span="all", reference=True, current=True, fair=True)
    for prefix in ("", "live_"):
        said = rows[prefix + "predicted"]
        rows[prefix + "rival"], rows[prefix + "margin"] = said, np.where(said == labels, 1.0, -1.0)
    verdict = judge(
        rows,
        scores_of(labels, ours, task),
        GateSettings(metric=metric, **settings),
        learned=Learning(task.classes, task),
        baseline=None if theirs is None else Baseline(task.classes),
    )
    return {check.name for check in verdict.checks if not check.passed}


def tag_answers(seed, rows=1000, loss=0.0):
    """The labels, and two models that share most mistakes. The first misses `loss` more tags."""
    random = np.random.default_rng(seed)
    truth, hard, *own, lost = random.random((5, rows, 6))
    truth = truth < SHARES
    ours, theirs = (truth ^ (hard < 0.06) ^ (draw < 0.015) for draw in own)
    return [TAGS.decode(each) for each in (truth, ours & (lost >= loss), theirs)]


@pytest.mark.parametrize("metric", ["micro_f1", "macro_f1"])
def test_the_gain_in_f1_and_its_error_are_those_of_many_samples(metric):
    samples = [tag_answers(seed, 500, 0.05) for seed in range(150)]
    gains, errors = np.array([paired_tag_gain(metric, s[0], s[1:]) for s in samples]).T
    ours, theirs = (getattr(scores_of(samples[0][0], s, TAGS), metric) for s in samples[0][1:])
    assert gains[0] == pytest.approx(ours - theirs)
    assert errors.mean() == pytest.approx(gains.std(), rel=0.2)


def test_an_equal_tagger_passes_and_a_worse_one_does_not():
    assert sum(not failed(TAGS, "micro_f1", *tag_answers(seed)) for seed in range(20)) >= 17
    assert all(failed(TAGS, "micro_f1", *tag_answers(seed, loss=0.1)) for seed in range(10))


def test_always_giving_the_common_tag_is_guessing():
    labels, ours, _ = tag_answers(0)
    common = np.full(len(labels), "a", object)
    assert scores_of(labels, common, TAGS).micro_f1 > 0.5
    assert failed(TAGS, "micro_f1", labels, common) == {"guessing"}
    assert failed(TAGS, "micro_f1", labels, np.full(len(labels), "", object)) == {"guessing"}
    assert not failed(TAGS, "micro_f1", labels, ours)


def test_a_small_tag_that_is_never_found_any_more_is_refused():
    labels = tag_answers(0, 3000)[0]
    ours = TAGS.decode(TAGS.encode(labels) & (np.arange(6) < 5))
    assert failed(TAGS, "micro_f1", labels, ours, labels, tolerance=0.05) == {"slices"}


def test_trying_a_hard_tag_is_no_worse_than_never_giving_it():
    labels = tag_answers(0, 3000)[0]
    silent, trying = TAGS.encode(labels), TAGS.encode(labels)
    silent[:, 5], trying[:, 5] = False, np.arange(3000) % 15 == 0
    answers = TAGS.decode(trying), TAGS.decode(silent)
    assert not failed(TAGS, "micro_f1", labels, *answers, tolerance=0.05, max_loss=0.05)


def test_far_misses_count_for_more_only_under_mae():
    labels = np.array(list("12345") * 400, object)
    wrong = np.arange(2000) % 7 < 2
    near, far = (
        np.where(wrong, [dict(zip("12345", to, strict=True))[n] for n in labels], labels)
        for to in ("23434", "55511")
    )
    assert not failed(STARS, "accuracy", labels, far, near)
    assert "live" in failed(STARS, "mae", labels, far, near)
    assert not failed(STARS, "mae", labels, near, far)
    assert failed(STARS, "mae", labels, far, max_error=0.5) == {"max_error"}
    assert not failed(STARS, "mae", labels, near, max_error=0.5)


def test_an_error_no_lower_than_always_giving_the_middle_is_guessing():
    labels = np.array(list("12345") * 100, object)
    third_right = np.where(np.arange(500) % 3, "1", labels)
    assert not failed(STARS, "accuracy", labels, third_right)
    assert failed(STARS, "mae", labels, third_right) == {"guessing"}


@pytest.mark.parametrize(
    ("coverage", "precision", "least", "names"),
    [
        (0.75, 0.9, 0.5, set()),
        (0.5, 0.9, 0.5, {"coverage"}),
        (0.5, 0.97, 0.5, set()),
        (0.0, 0.99, 2.0, {"abstention"}),
    ],
)
def test_a_large_loss_of_coverage_is_refused_unless_it_was_asked_for(
    coverage, precision, least, names
):
    places = np.arange(1000) / 1000
    rows = pd.DataFrame(
        {"confident": places < coverage, "live_confident": places < 0.8, "fair": True}
    )
    card, live = (
        ModelCard(["a", "b"], "b", 1, promised_precision=p, least_sureness=s, abstention="Why.")
        for p, s in ((precision, least), (0.9, 0.5))
    )
    checks = coverage_checks(rows, card, live, GateSettings())
    assert {check.name for check in checks if not check.passed} == names
