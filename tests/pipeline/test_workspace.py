"""What a workspace remembers, shows and keeps to itself."""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest

import reviewflow
from reviewflow.errors import InputError
from reviewflow.pipeline.runs import stages
from reviewflow.pipeline.runs.request import open_request
from reviewflow.store.continuing import continued
from reviewflow.store.locking import exclusive
from reviewflow.workspace import Workspace
from tests.quick import cli, quick_settings
from tests.reviews import reviews, write_csv

ISSUES = {"name": "issues", "data.text": ["title", "body"], "data.encoding": "utf-8"}
SECRET = "Confidential remark about the quarterly figures"


@pytest.fixture(scope="module")
def issues(tmp_path_factory):
    """A folder with a file, and a workspace whose one model has a name and columns of its own."""
    folder = tmp_path_factory.mktemp("issues")
    rows = [(text[:60], text[60:], label) for text, label in reviews(600)]
    write_csv(folder / "a.csv", rows, ("title", "body", "label")).chmod(0o600)
    (folder / "own.toml").write_text("[gate]\nmin_accuracy = 0.55\n")
    overrides = ISSUES | {"text.vocabulary_size": 3000, "training.epochs": 3}
    settings = reviewflow.load_settings(
        folder / "own.toml", preset="bag-of-words", overrides=overrides
    )
    result = reviewflow.run(folder / "a.csv", workspace=folder / "w", settings=settings)
    assert result.outcome == "pushed"
    return folder


@pytest.fixture
def two_models(issues, tmp_path):
    workspace = shutil.copytree(issues / "w", tmp_path / "w")
    data = write_csv(tmp_path / "b.csv", reviews(600))
    reviewflow.run(data, workspace=workspace, settings=quick_settings({"name": "reviews"}))
    return workspace


def going_on(issues, data="a.csv", **given):
    return continued(reviewflow.load_settings(**given), issues / "w", [issues / data])


def test_a_plain_run_continues_the_model_and_says_so(issues):
    done = cli("run", issues / "a.csv", "--workspace", issues / "w")
    assert done.stdout.startswith("Unchanged. Version 1 stays live."), done.stderr
    assert 'data.text = ["title", "body"]' in done.stdout


def test_check_reads_as_the_next_run_would(issues):
    assert reviewflow.check(issues / "a.csv", workspace=issues / "w").text_column == "title + body"


def test_what_is_given_wins_and_the_change_is_named(issues):
    found = going_on(issues, overrides={"training.epochs": 4})
    assert (found.settings.preset, found.settings.text.vocabulary_size) == ("bag-of-words", 3000)
    assert found.notes[-1] == "Changed since run 1: training.epochs from 3 to 4."


def test_another_preset_starts_the_model_afresh_but_keeps_the_rest(issues):
    found = going_on(issues, preset="default").settings
    assert (found.model, found.training) == (
        reviewflow.Settings().model,
        reviewflow.Settings().training,
    )
    assert (found.name, found.gate.min_accuracy) == ("issues", 0.55)


def test_a_line_that_left_the_settings_file_is_forgotten(issues, tmp_path):
    (tmp_path / "own.toml").write_text("")
    found = going_on(issues, config=tmp_path / "own.toml").settings
    assert (found.name, found.gate.min_accuracy) == ("issues", None)


def test_how_one_file_was_saved_is_not_assumed_of_another(issues):
    assert going_on(issues).settings.data.encoding == "utf-8"
    assert going_on(issues, "other.csv").settings.data.encoding is None


def test_remembering_can_be_turned_off_and_a_new_name_starts_afresh(issues):
    for overrides in ({"remember": False}, {"name": "other"}):
        assert going_on(issues, overrides=overrides).settings.data.text == []


def test_with_two_models_status_shows_both_and_a_change_asks_which(issues, two_models, tmp_path):
    shown = cli("status", "--workspace", two_models).stdout
    assert "Model reviews: version 1 is live" in shown
    assert "Model issues: version 1 is live" in shown
    with pytest.raises(InputError, match="--model: issues, reviews"):
        reviewflow.rollback(workspace=two_models)
    with pytest.raises(InputError, match="several models"):
        reviewflow.run(write_csv(tmp_path / "c.csv", reviews(50)), workspace=two_models)
    assert reviewflow.run(issues / "a.csv", workspace=two_models).run == 1


def test_a_rollback_during_a_run_works_and_that_run_pushes_nothing(trained, workspace, tmp_path):
    data = shutil.copytree(trained.data, tmp_path / "data")
    write_csv(data / "week-3.csv", reviews(500, skip=3000))
    opened, request = open_request(data, workspace, quick_settings())
    with exclusive(opened) as history:
        run = stages.begin(history, request)
        assert cli("rollback", "--workspace", workspace).returncode == 0
        stages.execute(history, run)
        result = stages.finish(history, run)
    assert (result.outcome, result.live_version) == ("refused", 3)
    assert "went live while this run was under way" in result.reasons[0]
    again = reviewflow.run(data, workspace=workspace)
    assert (again.outcome, again.version) == ("pushed", 4)
    actions = [version.action for version in reviewflow.status(workspace=workspace).versions]
    assert actions == ["push", "push", "rollback", "push"]


def files_holding(words, folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return [path.relative_to(folder) for path in found if words.encode() in path.read_bytes()]


def test_a_file_that_can_not_be_read_leaves_no_text_behind(trained, workspace, tmp_path):
    data = shutil.copytree(trained.data, tmp_path / "data")
    write_csv(data / "week-3.csv", [(f"{SECRET} {n}", f"{SECRET} {-n}") for n in range(40)], "ab")
    result = reviewflow.run(data, workspace=workspace)
    assert [aside.span for aside in result.set_aside] == ["week-3.csv"]
    assert files_holding(SECRET[:20], workspace) == []


def test_a_text_that_slipped_into_the_label_column_is_not_recorded(trained, workspace, tmp_path):
    data = shutil.copytree(trained.data, tmp_path / "data")
    write_csv(data / "week-3.csv", [*reviews(100, skip=3000), ("positive", SECRET)])
    opened, request = open_request(data, workspace, None)
    with exclusive(opened) as history:
        run = stages.begin(history, request)
    assert run.classes == ["negative", "positive"]
    assert any("1 row with a rare label that reads like a text" in note for note in run.notes)
    assert {path.parts[0] for path in files_holding(SECRET, workspace)} == {"spans"}


def test_purge_leaves_words_in_the_version_folders_alone(workspace):
    assert {path.parts[0] for path in files_holding("wonderful", workspace)} > {"serving"}
    reviewflow.purge(workspace=workspace)
    assert {path.parts[0] for path in files_holding("wonderful", workspace)} == {"serving"}
    assert reviewflow.promote(1, workspace=workspace).version == 3


def test_texts_are_the_owners_and_versions_are_anyones(issues):
    workspace = Workspace.open(issues / "w")
    for folder in workspace.text_folders:
        assert {path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")]} == {0}
    for path in workspace.serving.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o007 == (5 if path.is_dir() else 4)


def in_namespace(script, *arguments):
    """Runs shell lines where they may mount. `$rf` is the program."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    program = {"rf": f"{sys.executable} -m reviewflow.cli"}
    command = ["unshare", "-rm", "sh", "-ec", script, "sh", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | program)


def test_a_read_only_workspace_gives_its_status_and_refuses_a_change_plainly(workspace):
    script = """mount --bind "$1" "$1"; mount -o remount,ro,bind "$1"
        $rf status --json --workspace "$1"; $rf rollback --workspace "$1" """
    done = in_namespace(script, workspace)
    assert json.loads(done.stdout)["live_version"] == 2
    assert (done.returncode, "read-only" in done.stderr) == (2, True)


def test_purge_frees_a_full_disk(workspace, tmp_path):
    script = """mkdir "$2"; mount -t tmpfs -o size=64m none "$2"; cp -a "$1" "$2/w"
        cat /dev/zero > "$2/filler" || true; $rf purge --json --workspace "$2/w" """
    done = in_namespace(script, workspace, tmp_path / "disk")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["freed_bytes"] > 1e6
