"""Workspaces that released versions wrote still open, whole. Each archive is kept as it was made.

format-1.tar.xz is from commit 8817102, and format-2.tar.xz from 3be1e64. With the default
model, weeks 1 and 2 of `stored_rows` were pushed, the second was rolled back, and week 3 was
trained with `push=False`. In format 2, that run also set aside a file that it could not read.
"""

import pyarrow.parquet as pq
import pytest

import reviewflow
from reviewflow.workspace import FORMAT_VERSION, Workspace
from tests.reviews import write_csv
from tests.stored.archives import unpack
from tests.stored.rows import stored_rows

TEXTS = ["The cast was warm.", "The pace was dull."]
SCORES = {1: [0.997818, 0.996351], 2: [0.997416, 0.997188]}


@pytest.fixture(params=SCORES, ids="format {}".format)
def number(request):
    return request.param


@pytest.fixture
def stored(tmp_path, number):
    return unpack(number, tmp_path)


def test_its_history_and_answers_are_as_they_were(stored, number):
    status = reviewflow.status(workspace=stored)
    assert [run.outcome for run in status.runs] == ["pushed", "pushed", "held"]
    assert [(v.action, v.run) for v in status.versions] == [
        ("push", 1),
        ("push", 2),
        ("rollback", 1),
    ]
    assert all(version.metrics.rows > 20 for version in status.versions)
    answers = reviewflow.predict(TEXTS, workspace=stored).predictions
    assert [answer.label for answer in answers] == ["good", "bad"]
    assert [answer.score for answer in answers] == pytest.approx(SCORES[number], abs=1e-4)


def test_its_held_model_goes_live_and_training_goes_on_from_it(stored, tmp_path):
    assert reviewflow.promote(3, workspace=stored).version == 4
    for week in range(1, 5):
        write_csv(tmp_path / f"data/week-{week}.csv", stored_rows(week))
    settings = reviewflow.load_settings(overrides={"training.warm_start": True})
    result = reviewflow.run(tmp_path / "data", workspace=stored, settings=settings)
    assert (result.outcome, result.version) == ("pushed", 5)
    assert any("the live model was blessed on" in reason for reason in result.reasons)
    # Said only after the old weights and vocabulary have been read, and their layers match.
    assert "the live model shares too few words" in result.report.read_text("utf-8")
    assert reviewflow.rollback(workspace=stored).run == 3


def test_the_first_change_makes_it_private_and_of_todays_format(stored):
    reviewflow.promote(3, workspace=stored)
    workspace = Workspace.open(stored)
    assert workspace.format == FORMAT_VERSION
    assert {path.stat().st_mode & 0o077 for path in workspace.pipeline_root.rglob("*")} == {0}
    staged = list(workspace.spans.glob("*/*.parquet"))
    assert staged
    assert all("sketch" in pq.read_schema(file).names for file in staged)


@pytest.mark.parametrize("number", [2])
def test_purge_erases_the_texts_that_its_history_quoted(stored):
    assert b"Confidential remark" in (stored / "metadata.sqlite").read_bytes()
    assert reviewflow.purge(workspace=stored).held_runs == [3]
    files = [path for path in stored.rglob("*") if path.is_file()]
    assert [path for path in files if b"Confidential remark" in path.read_bytes()] == []
    assert [run.outcome for run in reviewflow.status(workspace=stored).runs][-1] == "held"
