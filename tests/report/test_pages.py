import html
import re
import shutil

import pandas as pd
import pytest

import reviewflow
from reviewflow.cli.app import main
from reviewflow.errors import InputError
from reviewflow.gate.verdict import SCORES_FILE, Verdict
from reviewflow.pipeline.runs.stages import finish
from reviewflow.reports.answers import read_answers
from reviewflow.store.history import History
from reviewflow.tasks.single import SingleLabel
from reviewflow.workspace import Workspace
from tests.quick import cli_json, quick_settings


def words(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def links(workspace):
    index = (workspace / "reports" / "index.html").read_text(encoding="utf-8")
    return set(re.findall(r'href="(run-\d+\.html)"', index))


def evaluation_of(workspace, number):
    history = History(Workspace.open(workspace))
    return history.outputs(history.run(number)).evaluation


def test_a_pushed_run_shows_its_verdict_first_and_then_every_part(trained):
    page = words(trained.second.report)
    verdict = Verdict.read(evaluation_of(trained.workspace, 2))
    low, high = verdict.candidate.accuracy_interval
    in_order = [
        "Pushed as version 2",
        *trained.second.reasons,
        f"{low:.1%} to {high:.1%}",
        f"{verdict.candidate.accuracy:.1%} {verdict.live.accuracy:.1%}",
        *("Confusion matrix", "ROC", "Calibration", "Accuracy by length"),
        *("Most confident mistakes", "Driven by", "Where the two models disagree"),
        *("Loss per epoch", "Accuracy per batch", "week-2.csv", "Drift", "Settings", "Lineage"),
    ]
    assert re.search(".*".join(map(re.escape, in_order)), page), page
    assert "disagree" not in words(trained.first.report)
    recorded = reviewflow.status(workspace=trained.workspace).runs[-1]
    assert recorded.seconds["Report"] == trained.second.seconds["Report"]


def test_the_examples_are_the_surest_mistakes_with_their_own_texts(trained):
    evaluation = evaluation_of(trained.workspace, 2)
    rows = pd.read_parquet(evaluation / SCORES_FILE).query("current")
    wrong = rows.query("label != predicted")
    answers = read_answers(evaluation, None, SingleLabel(classes=sorted(set(rows["label"]))))
    assert answers.mistakes.rows == len(wrong)
    assert [e.row["score"] for e in answers.mistakes.shown] == list(wrong["score"].nlargest(10))
    for example in answers.mistakes.shown:
        text = wrong.set_index("key")["text"][example.row["key"]]
        assert example.passage.excerpt[0][0].split()[:2] == text.split()[:2]
    disputed = sum(group.rows for group in answers.disagreements.values())
    assert disputed == len(rows.query("predicted != live_predicted"))


def test_held_and_refused_runs_have_reports(hostile):
    assert "Blessed and held" in words(hostile.results["held"].report)
    refused = hostile.results["refused"]
    for expected in ["Refused Version 1 stayed live.", *refused.reasons]:
        assert expected in words(refused.report)
    assert "1 live promote Run 1" in words(hostile.workspace / "reports" / "index.html")


def test_a_run_whose_data_was_all_set_aside_has_a_report(trained, workspace, tmp_path):
    shutil.copytree(trained.data, tmp_path / "data")
    (tmp_path / "data" / "week-3.csv").write_text("text,label\n")
    result = reviewflow.run(tmp_path / "data", workspace=workspace, settings=quick_settings())
    page = words(result.report)
    assert "Refused Version 2 stayed live." in page
    assert result.set_aside[0].reason in page
    assert "Confusion matrix" not in page


def test_a_report_that_fails_leaves_the_verdict_and_the_old_page(workspace):
    page = workspace / "reports" / "run-2.html"
    before = page.read_bytes()
    (workspace / "reports" / ".lock").unlink(missing_ok=True)
    (workspace / "reports" / ".lock").mkdir()
    history = History(Workspace.open(workspace))
    result = finish(history, history.run(2))
    assert (result.outcome, result.version, history.run(2).outcome) == ("pushed", 2, "pushed")
    assert "The report could not be written" in result.notes[-1]
    assert page.read_bytes() == before
    assert reviewflow.rollback(workspace=workspace).version == 3


def test_a_model_that_cannot_load_still_gets_a_report(workspace):
    for graph in workspace.glob("pipeline/*/Trainer/model/*/*/saved_model.pb"):
        graph.write_bytes(b"broken")
    (workspace / "reports" / "run-2.html").unlink()
    page = words(reviewflow.report(workspace=workspace).path)
    assert "labels. The words behind its answers are not available." in page


def test_the_index_follows_a_rollback(workspace):
    reviewflow.rollback(workspace=workspace)
    page = words(workspace / "reports" / "index.html")
    assert "Version 3 is live Run 1 trained it." in page
    assert re.findall(r"Version (\d): [\d.]+%, (\w+)", page) == [
        ("1", "push"),
        ("2", "push"),
        ("3", "rollback"),
    ]


def test_a_purged_report_is_unlinked_and_comes_back_without_texts(workspace):
    assert links(workspace) == {"run-1.html", "run-2.html"}
    reviewflow.purge(workspace=workspace)
    assert links(workspace) == set()
    path = reviewflow.report(2, workspace=workspace).path
    assert "Their texts have been purged." in words(path)
    assert "<blockquote" not in path.read_text(encoding="utf-8")
    assert links(workspace) == {"run-2.html"}


def test_a_run_without_artifacts_is_reported_from_its_record(trained, workspace):
    shutil.rmtree(workspace / "pipeline")
    shutil.rmtree(workspace / "reports")
    page = words(reviewflow.report(1, workspace=workspace).path)
    assert f"{trained.first.accuracy:.1%} accuracy" in page
    assert "no longer kept" in page


def test_the_values_of_beam_options_stay_out_of_the_page(workspace):
    history = History(Workspace.open(workspace))
    run = history.run(2)
    run.settings.beam.options.extend(["--s3_secret_access_key=k7zq-2", "--token", "k7zq-3"])
    page = words(finish(history, run).report)
    assert "--s3_secret_access_key" in page
    assert "k7zq" not in page


def test_the_command_gives_the_latest_run(workspace):
    found = cli_json("report", "--workspace", workspace)
    assert found == {"path": str(workspace / "reports" / "run-2.html"), "run": 2}


@pytest.mark.parametrize(
    ("display", "flags", "opens"), [(":0", [], True), ("", [], False), (":0", ["--no-open"], False)]
)
def test_a_browser_opens_only_at_a_desktop(workspace, monkeypatch, capsys, display, flags, opens):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setattr("sys.platform", "linux")
    for name, value in {"DISPLAY": display, "WAYLAND_DISPLAY": "", "BROWSER": ""}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match="0"):
        main(["report", "--index", "--workspace", str(workspace), *flags])
    index = workspace / "reports" / "index.html"
    assert capsys.readouterr().out == f"{index}\n"
    assert opened == [index.as_uri()] * opens


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"run": 9}, "no run 9"), ({"model": "other"}, "'other'"), ({"run": 1, "index": 1}, "either")],
)
def test_what_is_not_there_is_an_input_error(trained, asked, message):
    with pytest.raises(InputError, match=message):
        reviewflow.report(workspace=trained.workspace, **asked)
