"""Data over time."""

import os
import random
import shutil
import threading

import pandas as pd
import pytest

import reviewflow
from reviewflow.errors import InputError
from reviewflow.pipeline.intake.discovery import find_spans
from reviewflow.pipeline.intake.settling import has_settled
from reviewflow.pipeline.runs import stages
from reviewflow.pipeline.runs.request import RunRequest
from reviewflow.store.drift import DriftReport
from reviewflow.store.history import History
from reviewflow.workspace import Workspace
from tests.quick import quick_settings
from tests.reviews import reviews, write_csv

SWAPPED = {"positive": "negative", "negative": "positive"}


def swapped(rows):
    return [(text, SWAPPED[label]) for text, label in rows]


@pytest.fixture
def data(trained, tmp_path):
    return shutil.copytree(trained.data, tmp_path / "data")


def run(data, workspace, overrides=None):
    return reviewflow.run(data, workspace=workspace, settings=quick_settings(overrides))


def begin(data, workspace, overrides=None):
    request = RunRequest([data], quick_settings(overrides))
    return stages.begin(History(Workspace.open(workspace)), request)


def states(begun):
    return [(span.name, span.state) for span in begun.spans]


@pytest.mark.parametrize(
    ("arrival", "order"),
    [
        (["span-10.csv", "span-9.csv.gz", "span-2.csv"], [2, 1, 0]),
        (["2026-11-02/a.csv", "2026-2-1/a.csv"], [1, 0]),
        (["reviews.csv", "corrections.csv"], [0, 1]),
        (["2021.csv", "2020.csv", "fixes.csv", "2022.csv"], [1, 0, 2, 3]),
    ],
)
def test_spans_go_by_their_numbers_and_else_by_arrival(tmp_path, arrival, order):
    for age, name in enumerate(arrival):
        write_csv(tmp_path / name, reviews(5))
        os.utime(tmp_path / name.split("/")[0], (age, age))
    found = find_spans([tmp_path], [], tmp_path / "workspace")
    assert [span.name for span in found] == [arrival[index].split("/")[0] for index in order]


def test_a_word_index_beside_an_npz_is_part_of_its_span(tmp_path):
    (tmp_path / "news.npz").write_bytes(b"ids")
    digests = set()
    for words in ('{"a": 1}', '{"b": 1}'):
        (tmp_path / "news_word_index.json").write_text(words)
        digests |= {span.digest for span in find_spans([tmp_path], [], tmp_path / "workspace")}
    assert len(digests) == 2


def test_only_what_is_new_is_read_and_a_window_takes_the_newest(data, workspace):
    staged = {path: path.stat().st_mtime_ns for path in (workspace / "spans").iterdir()}
    write_csv(data / "week-3.csv", reviews(300, skip=3000))
    write_csv(data / "week-10.csv", reviews(300, skip=3300))
    assert begin(data, workspace).rows.kept == 2600
    assert {path: path.stat().st_mtime_ns for path in staged} == staged
    windowed = begin(data, workspace, {"spans.window": 2})
    assert [state for _, state in states(windowed)] == ["outside_window"] * 2 + ["used"] * 2
    assert windowed.rows.kept == 600


def test_a_file_that_is_being_copied_waits(data, workspace):
    with write_csv(data / "week-3.csv", reviews(300, skip=3000)).open("a"):
        result = run(data, workspace)
    assert (result.outcome, result.waiting) == ("unchanged", ["week-3.csv"])
    assert states(begin(data, workspace))[-1] == ("week-3.csv", "used")


def test_a_file_that_keeps_growing_has_not_settled(tmp_path):
    path = write_csv(tmp_path / "a.csv", reviews(5))
    append = threading.Timer(0.1, write_csv, [path, reviews(10)])
    append.start()
    assert not has_settled([path], 1.5)
    append.join()
    assert has_settled([path], 0.01)


def test_bad_spans_are_set_aside_without_blocking_good_ones(data, workspace):
    letters = random.Random(0)
    junk = [("".join(letters.choices("abc xyz", k=80)), label) for _, label in reviews(400)]
    write_csv(data / "week-3.csv", swapped(reviews(400, skip=3000)))
    write_csv(data / "week-4.csv", junk)
    (data / "week-5.csv").write_text("id,when\n1,2\n")
    for _ in range(2):
        result = run(data, workspace)
        assert (result.exit_status, result.run, result.live_version) == (3, 3, 2)
        assert [aside.span for aside in result.set_aside] == [f"week-{n}.csv" for n in (3, 4, 5)]

    write_csv(data / "week-6.csv", reviews(600, skip=4000))
    result = run(data, workspace)
    assert (result.outcome, result.rows.kept, len(result.set_aside)) == ("pushed", 2600, 3)
    assert run(data, workspace).exit_status == 0

    with pytest.raises(InputError, match="can't be read"):
        reviewflow.accept("week-5.csv", workspace=workspace)
    reviewflow.accept("week-3", workspace=workspace)
    assert ("week-3.csv", "used") in states(begin(data, workspace))


def test_a_bad_edit_leaves_the_last_good_content_in_use(data, workspace):
    write_csv(data / "week-2.csv", swapped(reviews(500, skip=1500)))
    result = run(data, workspace)
    assert (result.outcome, result.rows.kept) == ("refused", 2000)
    assert "changes the labels" in result.set_aside[0].reason


def test_corrections_and_new_labels_are_let_in(data, workspace):
    write_csv(data / "corrections.csv", swapped(reviews(60)))
    # The two weeks also share a review.
    copies = 60 + len(set(reviews(1500)) & set(reviews(500, skip=1500)))
    assert (
        f"{copies} rows gave way to the same text in a newer span." in begin(data, workspace).notes
    )
    write_csv(data / "neutral.csv", [(text, "neutral") for text, _ in reviews(300, skip=3000)])
    begun = begin(data, workspace)
    assert {state for _, state in states(begun)} == {"used"}


def test_a_removed_file_leaves_the_gate_and_drift_is_measured(tmp_path):
    data, workspace = tmp_path / "data", tmp_path / "workspace"
    write_csv(data / "1.csv", reviews(1200))
    write_csv(data / "2.csv", reviews(300, skip=1200))
    run(data, workspace)
    (data / "2.csv").unlink()
    write_csv(data / "3.csv", [(text[:600], label) for text, label in reviews(600, skip=2000)])
    run(data, workspace)

    history = History(Workspace.open(workspace))
    scores = history.outputs(history.run(2)).evaluation / "scores.parquet"
    assert set(pd.read_parquet(scores).span) == {"1.csv", "3.csv"}
    drifted = [
        {found.feature for found in DriftReport.read(folder).features if found.drifted}
        for folder in (history.outputs(one).drift for one in history.runs())
    ]
    assert drifted[0] == set()
    assert "length" in drifted[1]
    assert "label" not in drifted[1]
