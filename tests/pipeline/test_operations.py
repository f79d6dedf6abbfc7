"""Status, rollback, retention and purge."""

import hashlib
import shutil

import pandas as pd
import pytest

import reviewflow
from reviewflow.errors import InputError
from reviewflow.settings.schema import RetentionSettings
from reviewflow.store.history import History
from reviewflow.store.releases import Release, publish
from reviewflow.store.retention import prune
from reviewflow.workspace import Workspace, versions_in
from tests.quick import cli, cli_json, quick_settings
from tests.reviews import reviews, write_csv


def weights(workspace, version):
    return next((workspace / f"serving/reviews/{version}/variables").glob("*data*")).read_bytes()


def test_status_gives_each_versions_lineage(trained):
    found = cli_json("status", "--workspace", trained.workspace)
    assert found["live_version"] == 2
    assert [run["outcome"] for run in found["runs"]] == ["pushed", "pushed"]
    path = trained.data / "week-1.csv"
    first = found["versions"][0]
    assert first["files"] == {str(path): hashlib.sha256(path.read_bytes()).hexdigest()}
    assert first["settings"]["training"]["epochs"] == 3
    assert first["metrics"]["accuracy"] == trained.first.accuracy
    assert "version 2 is live" in cli("status", "--workspace", trained.workspace).stdout
    assert str(path) in cli("status", "--workspace", trained.workspace, "--version", 1).stdout


def test_after_a_rollback_the_restored_model_is_the_baseline(trained, workspace, tmp_path):
    assert cli_json("rollback", "--workspace", workspace)["live_version"] == 3
    assert weights(workspace, 3) == weights(workspace, 1) != weights(workspace, 2)
    with pytest.raises(InputError, match="No version was live before"):
        reviewflow.rollback(workspace=workspace)

    data = shutil.copytree(trained.data, tmp_path / "data")
    for overrides in ({}, {"gate.tolerance": 0.02}):
        result = reviewflow.run(data, workspace=workspace, settings=quick_settings(overrides))
        assert (result.outcome, result.version) == ("unchanged", 3)
        assert "rolled back" in result.reasons[0]

    write_csv(data / "week-3.csv", reviews(500, skip=3000))
    assert reviewflow.run(data, workspace=workspace, settings=quick_settings()).version == 4
    history = History(Workspace.open(workspace))
    rows = pd.read_parquet(history.outputs(history.run(3)).evaluation / "scores.parquet")
    old, new = rows[rows.reference], rows[~rows.reference]
    first = reviewflow.predict(list(new.text), workspace=workspace, version=1)
    assert list(new.live_score) == pytest.approx([a.score for a in first.predictions], abs=1e-5)
    crossed = pd.read_parquet(history.outputs(history.run(1)).evaluation / "scores.parquet")
    assert list(old.live_score) == list(crossed.set_index("key").score[old.key])
    assert set(old.key) == set(crossed.key)


def test_version_numbers_rise_even_past_a_deleted_one(workspace):
    shutil.rmtree(workspace / "serving/reviews/2")
    assert reviewflow.promote(2, workspace=workspace).version == 3


def test_a_failed_copy_publishes_nothing(workspace):
    base = workspace / "serving/reviews"
    (base / "1/dangling").symlink_to("nowhere")
    with pytest.raises(shutil.Error):
        publish(base / "1", base, Release.read(base / "1"))
    assert sorted(path.name for path in base.iterdir()) == ["1", "2"]


def test_retention_keeps_what_is_needed_and_what_is_not_ours(trained, workspace):
    for version in (1, 2, 1):
        reviewflow.rollback(version, workspace=workspace)
    reviewflow.promote(2, workspace=workspace)
    theirs = ["serving/reviews/0", "spans/mine", "pipeline/reviews/Trainer/model/999", "logs/mine"]
    for name in theirs:
        (workspace / name).mkdir()
    history = History(Workspace.open(workspace))
    prune(history, "reviews", RetentionSettings(versions=2, runs=1, reports=1))

    assert versions_in(workspace / "serving/reviews") == [0, 5, 6]
    assert all((workspace / name).exists() for name in theirs)
    assert not history.outputs(history.run(1)).by_channel["ExampleGen", "examples"].is_kept()
    assert history.outputs(history.run(1)).evaluation
    assert history.outputs(history.run(2)).by_channel["ExampleGen", "examples"].is_kept()
    assert reviewflow.rollback(workspace=workspace).run == 1
    original = History(Workspace.open(trained.workspace))
    assert original.outputs(original.run(1)).by_channel["ExampleGen", "examples"].is_kept()


def holds(folder, phrase):
    """The files that hold the phrase, also inside Parquet."""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        table = pd.read_parquet(path) if path.suffix == ".parquet" else {}
        if phrase.encode() in path.read_bytes() or any(
            phrase in str(t) for t in table.get("text", ())
        ):
            yield path


def test_purge_erases_texts_and_the_gate_still_works(trained, workspace, tmp_path):
    history = History(Workspace.open(workspace))
    scores = history.outputs(history.run(2)).evaluation / "scores.parquet"
    phrase = pd.read_parquet(scores).text[0][:40]
    assert list(holds(workspace, phrase))
    assert not list(holds(workspace / "serving", phrase))
    assert reviewflow.purge(workspace=workspace).freed_bytes > 1e6
    assert not list(holds(workspace, phrase))

    data = write_csv(tmp_path / "more.csv", reviews(2500))
    result = reviewflow.run(data, workspace=workspace, settings=quick_settings())
    assert result.outcome == "pushed"
    assert "blessed on" in " ".join(result.reasons)
