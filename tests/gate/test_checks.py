import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics

from reviewflow.gate.baseline import Baseline
from reviewflow.gate.collapse import collapse
from reviewflow.gate.noise import paired_gain
from reviewflow.gate.settings import GateSettings
from tests.gate.made_up import CLASSES, made_up_rows, scores_of, verdict_on

LIVE = Baseline(list(CLASSES))


def rows_of(count, loss=0.0, seed=0):
    return made_up_rows(np.random.default_rng(seed), count, loss)


def failed(verdict):
    return {check.name for check in verdict.checks if not check.passed}


def flipped(labels):
    return np.where(labels == CLASSES[0], CLASSES[1], CLASSES[0])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(*[st.sampled_from("abcd")] * 2), min_size=1, max_size=40))
def test_metrics_equal_scikit_learns(pairs):
    rows = pd.DataFrame(pairs, columns=["label", "predicted"])
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(rows.label, rows.predicted),
        "macro_f1": sklearn_metrics.f1_score(rows.label, rows.predicted, average="macro"),
        "balanced_accuracy": sklearn_metrics.balanced_accuracy_score(rows.label, rows.predicted),
    }
    for metric, value in expected.items():
        assert getattr(scores_of(rows), metric) == pytest.approx(value)
        credits = [rows.label == rows.predicted, np.ones(len(rows))]
        gain, _ = paired_gain(metric, rows.label, [rows.predicted, rows.label], credits)
        assert gain == pytest.approx(value - 1)


def test_the_error_of_a_difference_is_the_textbook_one():
    rows = rows_of(2000, 0.02)
    gain = (rows.label == rows.predicted).astype(int) - (rows.label == rows.live_predicted)
    answers = [rows.predicted, rows.live_predicted]
    _, error = paired_gain("accuracy", rows.label, answers, [a == rows.label for a in answers])
    assert error == pytest.approx(gain.sem(), rel=0.1)


def test_always_answering_the_common_class_is_guessing():
    rows = rows_of(1000).assign(label=["rare"] * 30 + ["common"] * 970, predicted="common")
    verdict = verdict_on(rows, None)
    assert verdict.candidate.accuracy == 0.97
    assert failed(verdict) == {"guessing"}


def test_finding_the_rare_class_passes_though_accuracy_is_lower():
    answers = ["rare"] * 22 + ["common"] * 928 + ["rare"] * 50
    rows = rows_of(1000).assign(label=["rare"] * 30 + ["common"] * 970, predicted=answers)
    assert verdict_on(rows, None).blessed


def test_a_first_verdict_says_that_nothing_was_compared():
    assert "nothing was compared" in verdict_on(rows_of(200), None).reasons[-1]


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"min_accuracy": 0.95}, "min_accuracy"),
        ({"metric": "macro_f1", "min_score": 0.95}, "min_score"),
        ({"min_recall": {"negative": 0.95}}, "min_recall"),
    ],
)
def test_floors(settings, name):
    verdict = verdict_on(rows_of(1000), None, GateSettings(**settings))
    assert failed(verdict) == {name}
    assert "95.00%" in verdict.reasons[0]


def test_noise_on_a_small_file_seldom_blocks_an_equal_retrain():
    assert sum(verdict_on(rows_of(1000, seed=seed), LIVE).blessed for seed in range(40)) >= 37


def test_with_too_few_rows_the_live_model_stays_and_the_remedy_is_named():
    rows = rows_of(30)
    verdict = verdict_on(rows.assign(predicted=rows.live_predicted), LIVE)
    assert failed(verdict) == {"evidence"}
    assert "more labelled rows" in verdict.reasons[0]


def test_a_clear_gain_needs_few_rows():
    rows = rows_of(30)
    assert verdict_on(rows.assign(predicted=rows.label, live_predicted="positive"), LIVE).blessed


def test_a_real_loss_is_refused_with_the_numbers():
    verdict = verdict_on(rows_of(2500, loss=0.05), LIVE)
    assert failed(verdict) == {"live"}
    assert f"{verdict.comparisons[0].candidate:.1%}" in verdict.reasons[0]


def test_the_metric_decides_what_counts_as_a_loss():
    rows = rows_of(4000).assign(label=["rare"] * 120 + ["common"] * 3880)
    rows = rows.assign(live_predicted=rows.label, predicted=["common"] * 20 + [*rows.label[20:]])
    live = Baseline(["rare", "common"])
    assert verdict_on(rows, live).blessed
    assert "live" in failed(verdict_on(rows, live, GateSettings(metric="balanced_accuracy")))


def test_a_collapse_on_one_slice_is_refused():
    rows = rows_of(5000).assign(**{"slice:shop": ["tiny"] * 40 + ["big"] * 4960})
    assert verdict_on(rows, LIVE).blessed
    rows.loc[:39, "predicted"] = flipped(rows.label[:40])
    verdict = verdict_on(rows, LIVE)
    assert failed(verdict) == {"slices"}
    assert "shop is 'tiny'" in verdict.reasons[0]


def test_losing_a_class_is_refused():
    assert failed(verdict_on(rows_of(500), Baseline([*CLASSES, "neutral"]))) == {"classes"}


def test_a_class_that_is_never_found_any_more_is_refused():
    rows = rows_of(5000)
    rows.loc[:19, ["label", "live_predicted"]] = "neutral"
    verdict = verdict_on(rows, Baseline([*CLASSES, "neutral"]))
    assert "label is 'neutral'" in verdict.reasons[0]


def test_collapse_sees_junk_under_skew_but_not_a_new_balance_or_label():
    own = scores_of(rows_of(1000))
    labels = np.array(["positive"] * 450 + ["negative"] * 50)
    assert collapse(labels, np.full(500, "positive"), own)
    assert not collapse(labels, labels, own)
    with_new = np.concatenate([labels, ["neutral"] * 2000])
    assert not collapse(with_new, np.concatenate([labels, ["positive"] * 2000]), own)
