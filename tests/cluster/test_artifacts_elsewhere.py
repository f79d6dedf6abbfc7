"""A workspace whose artifacts are on a shared disk or in a bucket works as a local one does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import reviewflow
from reviewflow.errors import InputError, ReviewflowError, SettingsError
from reviewflow.gate.verdict import SCORES_FILE
from reviewflow.storage import children, locate, readable
from reviewflow.store import retention
from reviewflow.store.history import History
from reviewflow.workspace import Workspace
from tests.cluster.bucket import BUCKET, EMULATOR, running_bucket
from tests.quick import quick_settings
from tests.reviews import reviews, write_csv

UMASK = os.umask(0o022)
os.umask(UMASK)


def files_under(folder):
    found = children(folder)
    return [f for child in found for f in (files_under(child) if child.is_dir() else [child])]


def life_of_a_workspace(folder, url):
    """Push, retrain from the live model, promote, report, prune, purge, and train again."""
    data, workspace, root = Path(folder, "data"), Path(folder, "workspace"), locate(url)
    overrides = {"retention.runs": 1, "training.warm_start": True, "beam.options": ["--no_auth"]}

    def run(week, push=True, **more):
        write_csv(data / f"week-{week}.csv", reviews(600, skip=600 * week))
        settings = quick_settings(overrides | more)
        return reviewflow.run(data, workspace=workspace, settings=settings, push=push)

    assert run(0, **{"artifacts.url": url}).version == 1
    held = run(1, push=False)  # The workspace remembers the URL.
    assert held.outcome == "held"
    page = held.report.read_text("utf-8")
    assert f"{url}/pipeline/reviews/Trainer/model_run" in page
    assert "from the live model" in page
    assert reviewflow.promote(2, workspace=workspace).version == 2
    assert all(version.metrics for version in reviewflow.status(workspace=workspace).versions)
    assert not files_under(workspace / "pipeline")
    # A server is usually another user's.
    assert {p.stat().st_mode & 0o055 for p in workspace.glob("serving/**")} == {0o055 & ~UMASK}

    history = History(Workspace.open(workspace))
    assert len(children(root / "pipeline/reviews/ExampleGen/examples")) == 1
    assert not history.outputs(history.run(1)).by_channel["ExampleGen", "examples"].is_kept()
    assert len(children(root / "copies")) == 3  # Two spans, and version 1.

    assert reviewflow.purge(workspace=workspace).freed_bytes > 2_000_000
    tables = [file for file in files_under(root) if file.name.endswith(".parquet")]
    assert sum(file.name == SCORES_FILE for file in tables) == 2
    assert not any(pd.read_parquet(readable(t)).get("text", pd.Series()).any() for t in tables)
    with pytest.MonkeyPatch.context() as patch:  # A bucket would keep what is overwritten.
        patch.setattr("reviewflow.store.erasure.write_file", None)
        reviewflow.purge(workspace=workspace)
    assert run(2).version == 3
    assert reviewflow.rollback(workspace=workspace).run == 2


def half_deleted_examples_are_made_again(folder, url):
    def lose_a_split(examples):
        for file in children(examples / "Split-train"):
            file.unlink()

    data, workspace = write_csv(Path(folder, "r.csv"), reviews(600)), Path(folder, "other")
    overrides = {"artifacts.url": url, "beam.options": ["--no_auth"]}
    assert reviewflow.run(data, workspace=workspace, settings=quick_settings(overrides)).version
    history = History(Workspace.open(workspace))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retention, "remove_folder", lose_a_split)
        examples = history.outputs(history.run(1)).by_channel["ExampleGen", "examples"]
        retention.discard_artifact(history, examples.path)
    changed = quick_settings(overrides | {"training.epochs": 4})
    assert reviewflow.run(data, workspace=workspace, settings=changed).version == 2


def test_on_a_shared_disk(tmp_path):
    disk, workspace = tmp_path / "shared disk", tmp_path / "workspace"
    life_of_a_workspace(tmp_path, str(disk))

    disk.rename(tmp_path / "unmounted")
    with pytest.raises(InputError, match="If it is a disk, mount it"):
        reviewflow.run(tmp_path / "data", workspace=workspace, settings=quick_settings())
    with pytest.raises(InputError, match="If it is a disk, mount it"):
        reviewflow.purge(workspace=workspace)
    assert reviewflow.rollback(1, workspace=workspace).run == 1
    assert reviewflow.status(workspace=workspace).live_version == 5
    assert not disk.exists()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which(EMULATOR), reason=f"{EMULATOR} is not installed")
def test_in_a_bucket(tmp_path):
    # In a process of its own, since TensorFlow and Beam read their environment once.
    script = f"""
from tests.cluster.test_artifacts_elsewhere import *
life_of_a_workspace({str(tmp_path)!r}, "gs://{BUCKET}/one")
half_deleted_examples_are_made_again({str(tmp_path)!r}, "gs://{BUCKET}/two")
"""
    with running_bucket(tmp_path) as variables:
        command, root = [sys.executable, "-c", script], Path(__file__).parents[2]
        subprocess.run(command, env=os.environ | variables, cwd=root, check=True, timeout=1200)


@pytest.fixture
def data(tmp_path):
    return write_csv(tmp_path / "reviews.csv", reviews(300))


def begin(data, workspace, url):
    assignments = [f"artifacts.url={url}"]
    command = reviewflow.RunCommand(data=[str(data)], workspace=workspace, assignments=assignments)
    return reviewflow.begin_run(command)


def test_a_folder_serves_one_workspace(data, tmp_path):
    first, copy, url = tmp_path / "first", tmp_path / "copy", tmp_path / "shared"
    begin(data, first, url)
    with pytest.raises(InputError, match="must name a new or empty folder"):
        begin(data, tmp_path / "second", url)
    assert not (tmp_path / "second").exists()
    with pytest.raises(InputError, match="keeps its artifacts in"):
        begin(data, first, tmp_path / "another")

    shutil.copytree(first, copy)
    assert begin(data, copy, url).run == 2
    with pytest.raises(InputError, match="or a copy of this one, has used"):
        reviewflow.purge(workspace=first)


def test_purge_says_what_it_could_not_erase(workspace, monkeypatch):
    monkeypatch.setattr(shutil, "rmtree", lambda *_, **__: None)
    with pytest.raises(ReviewflowError, match="Could not erase"):
        reviewflow.purge(workspace=workspace)
    monkeypatch.undo()
    assert reviewflow.purge(workspace=workspace).freed_bytes > 1_000_000


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("s3://bucket/runs", r"don't both have s3:// here. artifacts.url takes gs://"),
        ("runs", "or an absolute path"),
        ("gs://", "like gs://BUCKET/FOLDER"),
        ("gs://user:secret@bucket", "like gs://BUCKET/FOLDER"),
        ("/runs/[1]", "as a pattern"),
    ],
)
def test_a_bad_url_makes_no_workspace(data, tmp_path, url, cause):
    with pytest.raises(SettingsError, match=cause):
        begin(data, tmp_path / "workspace", url)
    assert not (tmp_path / "workspace").exists()


def test_a_folder_that_cannot_be_written_makes_no_workspace(data, tmp_path):
    with pytest.raises(InputError, match=r"Cannot write to artifacts\.url"):
        begin(data, tmp_path / "workspace", data / "runs")
    assert not (tmp_path / "workspace").exists()
