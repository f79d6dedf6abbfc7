"""`monitor` on real reviews, and its statistics on made-up answers."""

import random
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

import reviewflow
from reviewflow import tfrecord
from reviewflow.errors import InputError
from reviewflow.monitoring import drift, logged
from reviewflow.monitoring.answering import Answerer, Signals
from reviewflow.monitoring.estimate import Calibration
from reviewflow.monitoring.likeness import words_of
from reviewflow.monitoring.shifts import shifts
from reviewflow.serving import protos, tensors
from reviewflow.serving.server.inference import exchange
from reviewflow.serving.traffic.log_files import Bounds, LogFiles
from reviewflow.workspace import Workspace
from tests.quick import cli, cli_json
from tests.reviews import reviews, write_csv
from tests.stored.archives import unpack
from tests.stored.rows import stored_rows

DAY = 86_400


def texts_of(count, **where):
    return [text for text, _ in reviews(count, **where)]


def tickets(count):
    draws = random.Random(0)
    things = ["parcel", "invoice", "refund", "password", "router", "card", "order", "account"]
    asks = ["Where is my", "Please cancel the", "I cannot find my", "Who changed our"]
    return [f"{draws.choice(asks)} {draws.choice(things)}, number {n}?" for n in range(count)]


def write_log(workspace, texts, moment, answers=None):
    files = LogFiles.in_workspace(Workspace(workspace), "reviews")
    files.prepare(Bounds(max_bytes=1 << 30, max_days=30))
    about = {"timestamp_secs": int(moment), "model_spec": {"version": {"value": 2}}}
    head = protos.PredictionLog(log_metadata=about).SerializeToString()
    with files.new_path(moment).open("wb") as file:
        for text in texts:
            inputs = {"text": tensors.strings([text.encode()])}
            rest = exchange.of_tensors("reviews", 2, "serving_default", inputs, answers or {})
            file.write(tfrecord.framed(head + rest))
    return files.stem.parent


def test_more_of_the_same_is_no_drift_and_its_accuracy_is_foreseen(trained, tmp_path):
    file = write_csv(tmp_path / "new.csv", reviews(600, skip=6000))
    found = cli_json("monitor", file, "--workspace", trained.workspace)
    assert (found["rows"], found["drifted"], found["new_words"]) == (600, False, [])
    low, high = found["accuracy_interval"]
    assert low < reviewflow.evaluate(file, workspace=trained.workspace).accuracy < high < low + 0.15


def test_a_tenth_from_elsewhere_is_found_and_shown(trained):
    strays = tickets(40)
    table = pd.DataFrame({"text": [*texts_of(360, skip=6000), *strays], "id": range(400)})
    found = reviewflow.monitor(table, workspace=trained.workspace)
    assert found.drifted
    assert found.new_share == pytest.approx(0.1, abs=0.04)
    assert set(found.examples) < set(strays)
    assert {"number", "cancel"} < {new.word for new in found.new_words}


def test_it_gives_no_estimate_for_texts_that_the_model_knows_nothing_of(trained, tmp_path):
    file = write_csv(tmp_path / "t.csv", [[f"\x1b[2J{text}"] for text in tickets(100)], ["message"])
    done = cli("monitor", file, "--workspace", trained.workspace)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Drifted: 100 texts")
    assert "No estimate of accuracy. Most of the texts are unlike" in done.stdout
    assert "\x1b" not in done.stdout


def test_training_texts_repeats_and_blanks_are_no_drift(trained):
    texts = [*texts_of(200), *["ping"] * 100, "", None]
    found = reviewflow.monitor(pd.Series(texts), workspace=trained.workspace)
    assert (found.rows, found.drifted) == (302, False)
    assert "One text makes up 33%" in found.notes[0]
    few = reviewflow.monitor(pd.Series(texts_of(5, skip=6000)), workspace=trained.workspace)
    assert (few.drifted, few.estimated_accuracy) == (False, None)
    assert "Drift was not tested" in few.notes[0]


def test_logs_by_day(workspace):
    now = time.time()
    write_log(workspace, ["expired"], now - 31 * DAY)
    write_log(workspace, texts_of(100, skip=6000), now - 2 * DAY)
    write_log(workspace, ["alone"], now - DAY)
    folder = write_log(workspace, tickets(60), now)
    found = reviewflow.monitor(by="day", workspace=workspace)
    assert [(p.rows, p.drifted) for p in found.periods] == [(100, False), (1, None), (60, True)]
    assert found.periods[-1].start.date() == datetime.fromtimestamp(now, UTC).date()
    assert reviewflow.monitor(folder, since="1h", workspace=workspace).rows == 60
    quiet = reviewflow.monitor(since=timedelta(days=-1), workspace=workspace)
    assert (quiet.rows, quiet.drifted) == (0, False)


def test_logged_answers_are_not_worked_out_again(workspace, monkeypatch):
    answers = {
        "label": tensors.strings([b"positive"]),
        "score": np.array([0.75], "f4"),
        "probabilities": np.array([[0.25, 0.75]], "f4"),
        "confident": np.array([False]),
    }
    write_log(workspace, texts_of(50, skip=6000), time.time(), answers)
    monkeypatch.delattr(Answerer, "_predict")
    found = reviewflow.monitor(workspace=workspace)
    assert (found.unsure_share, found.drifted) == (1, True)


def test_an_empty_log_is_told_from_none(workspace):
    write_log(workspace, [], time.time())
    with pytest.raises(InputError, match="is empty"):
        reviewflow.monitor(workspace=workspace)


def test_the_sample_of_many_requests_is_even_and_bounded(workspace):
    write_log(workspace, list(map(str, range(5000))), time.time())
    sample = list(map(int, logged.logged_texts(Workspace(workspace), "reviews", most=500)))
    assert (len(set(sample)), sorted(sample)) == (500, sample)
    assert np.histogram(sample, 5, (0, 5000))[0] == pytest.approx([100] * 5, abs=30)


@pytest.mark.parametrize("number", [1, 2])
def test_a_stored_workspace_is_watched_before_and_after_a_purge(tmp_path, number):
    stored, usual = unpack(number, tmp_path), [text for text, _ in stored_rows(4)]
    assert not reviewflow.monitor(usual, workspace=stored).drifted
    assert reviewflow.monitor([*usual, *tickets(60)], workspace=stored).new_share > 0.1
    assert Workspace(stored).format == number
    reviewflow.purge(workspace=stored)
    found = reviewflow.monitor(usual, workspace=stored)
    assert (found.drifted, found.new_share) == (False, None)
    assert "no longer kept" in found.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "serve --log-requests"),
        ({"since": "yesterday"}, "such as 30m"),
        ({"by": "week"}, "hour or day"),
        ({"data": {"text": ["a"]}, "by": "day"}, "for logged requests"),
        ({"data": []}, "no texts"),
        ({"data": "absent.csv"}, "absent.csv"),
    ],
)
def test_bad_input(trained, arguments, message):
    with pytest.raises(InputError, match=message):
        reviewflow.monitor(**arguments, workspace=trained.workspace)


def test_chance_alone_is_seldom_drift():
    pool, draws = texts_of(3000, source="rotten_tomatoes"), random.Random(0)
    samples = (draws.sample(pool, 120) for _ in range(100))
    with threadpool_limits(1):
        assert sum(drift.difference(one[:80], one[80:]).new_share > 0 for one in samples) <= 2


def test_texts_with_nothing_to_go_by_are_no_fault():
    marks = ["!" * length for length in range(1, 81)]
    assert drift.difference(marks[::2], marks[1::2]).new_share == 0
    unrelated = [chr(0x4E00 + number) for number in range(80)]
    assert drift.difference(unrelated[:40], unrelated[40:]).new_share == 0


def test_words_are_found_in_any_script():
    assert words_of("Don't — 'naïve' हिन्दी, 送餐很快！") == [
        "don't",
        "naïve",
        "हिन्दी",
        "送餐",
        "很快",
    ]


def test_the_interval_holds_the_truth_for_an_overconfident_model():
    draws, held = np.random.default_rng(0), 0

    def answers(count, ease):
        sureness = expit(np.abs(draws.normal(0, ease, count)))
        return sureness, draws.random(count) < expit(logit(sureness) / 2)

    for _ in range(100):
        calibration, (sureness, right) = Calibration.fit(*answers(500, 5)), answers(2000, 3)
        _, (low, high) = calibration.accuracy(sureness[:1000], 2000, 0, 0.5)
        held += low < right.mean() < high
        assert high - low < 0.14
    assert held >= 90


def test_a_gap_that_may_be_chance_counts_half_and_a_wide_one_in_full():
    sureness = np.full(1000, 0.9)

    def estimate(right):
        calibration = Calibration.fit(sureness, np.arange(1000) < right)
        return calibration.accuracy(sureness, 1000, 0, 0.5)[0]

    assert (estimate(888), estimate(750)) == pytest.approx((0.894, 0.75), abs=0.002)


def test_answers_show_drift_only_beyond_chance_and_when_it_matters():
    draws = np.random.default_rng(0)

    def signals(count, first=0.5, far=0.0):
        marks = (draws.random(count) < first)[:, None] == [True, False]
        familiarity = draws.normal(2, 1, count) - 3 * (draws.random(count) < far)
        return Signals(draws.random(count), marks, np.ones(count, bool), familiarity)

    def reasons(traffic):
        return " ".join(shifts(signals(2000), traffic, ["a", "b"]))

    assert reasons(signals(5000, first=0.58)) == reasons(signals(30, first=0.7)) == ""
    assert "say 'a'" in reasons(signals(500, first=0.8))
    assert "far from what the model knows" in reasons(signals(1000, far=0.1))
