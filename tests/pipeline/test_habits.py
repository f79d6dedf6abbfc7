"""Ordinary habits that must neither put a worse model live nor keep a better one out."""

import shutil

import pytest

import reviewflow
from reviewflow.gate.verdict import Verdict
from reviewflow.model_card import ModelCard
from reviewflow.pipeline.runs import stages
from reviewflow.pipeline.runs.request import RunRequest
from reviewflow.store.history import History
from reviewflow.workspace import Workspace
from tests.quick import quick_settings
from tests.reviews import reviews, write_csv

UNSEEN = reviews(2000, skip=10_000)


@pytest.fixture
def data(trained, tmp_path):
    return shutil.copytree(trained.data, tmp_path / "data")


def run(data, workspace, overrides=None):
    return reviewflow.run(data, workspace=workspace, settings=quick_settings(overrides))


def begin(data, workspace):
    return stages.begin(History(Workspace.open(workspace)), RunRequest([data], quick_settings()))


def answers(rows, workspace):
    found = reviewflow.predict([text for text, _ in rows], workspace=workspace).predictions
    return [answer.label for answer in found]


def true_accuracy(rows, workspace):
    given = zip(rows, answers(rows, workspace), strict=True)
    return sum(label == answer for (_, label), answer in given) / len(rows)


def verdict_of(result, workspace):
    history = History(Workspace.open(workspace))
    return Verdict.read(history.outputs(history.run(result.run)).evaluation)


def test_after_a_purge_a_small_new_file_does_not_replace_a_better_model(workspace, tmp_path):
    reviewflow.purge(workspace=workspace)
    result = run(write_csv(tmp_path / "new.csv", reviews(300, skip=5000)), workspace)
    assert (result.outcome, result.live_version) == ("refused", 2)
    assert verdict_of(result, workspace).comparisons[0].rows == 300


def test_a_first_file_of_200_rows_is_pushed_and_copies_do_not_flatter_it(tmp_path):
    copies = [(f"{text} (ticket {n})", label) for n, (text, label) in enumerate(reviews(200) * 5)]
    result = reviewflow.run(write_csv(tmp_path / "a.csv", copies), workspace=tmp_path / "w")
    assert result.outcome == "pushed"
    assert verdict_of(result, tmp_path / "w").candidate.rows == 200
    low, high = result.accuracy_interval
    assert low < true_accuracy(UNSEEN[:500], tmp_path / "w") < high


def test_a_stray_label_changes_no_class_and_a_real_new_one_gets_in(data, workspace):
    slips = [(text, label) for (text, _), label in zip(UNSEEN, ["postive", "positive."])]  # noqa: B905
    write_csv(data / "week-3.csv", reviews(200, skip=3000) + slips)
    begun = begin(data, workspace)
    assert begun.classes == ["negative", "positive"]
    assert sum("looks like 'positive'" in note for note in begun.notes) == 2

    spam = [(f"Buy cheap pills now. {text[:80]} Click here", "spam") for text, _ in UNSEEN[2:150]]
    write_csv(data / "week-4.csv", spam)
    result = run(data, workspace)
    assert result.outcome == "pushed", result.reasons
    card = ModelCard.read(workspace / "serving/reviews/3")
    assert card.classes == ["negative", "positive", "spam"]


@pytest.mark.parametrize("names", [{"positive": "pos"}, {"positive": "good", "negative": "bad"}])
def test_a_span_that_renames_classes_is_set_aside(data, workspace, names):
    write_csv(data / "week-3.csv", [(text, names.get(c, c)) for text, c in UNSEEN[:200]])
    (aside,) = begin(data, workspace).set_aside
    assert "under another name" in aside.reason


def test_a_renamed_class_in_files_named_outright_is_refused(data, workspace):
    renamed = [(text, label.replace("positive", "pos")) for text, label in UNSEEN[:40]]
    write_csv(data / "week-3.csv", renamed)
    result = run(sorted(data.iterdir()), workspace)
    assert result.outcome == "refused"
    assert "'pos' seems to be the class 'positive'" in result.reasons[0]


def test_a_file_of_the_live_models_mistakes_is_trained_on_but_not_judged_on(data, workspace):
    given = zip(UNSEEN, answers(UNSEEN, workspace), strict=True)
    write_csv(data / "fixes.csv", [row for row, answer in given if row[1] != answer][:100])
    result = run(data, workspace)
    assert result.outcome == "pushed", result.reasons
    assert (result.rows.kept, result.set_aside) == (2100, [])
    assert verdict_of(result, workspace).candidate.rows <= 2000

    # The batch that they were picked from must not be judged without them.
    write_csv(data / "batch.csv", UNSEEN[:400])
    verdict = verdict_of(run(data, workspace), workspace)
    (new,) = [found for found in verdict.comparisons if found.on == "the new rows"]
    assert new.rows > 390
    assert new.live < 0.9


def test_with_a_column_added_each_model_gets_its_own_and_none_of_its_training_rows(tmp_path):
    rows = [(text[60:], text[:60], label) for text, label in reviews(1000)]
    file = write_csv(tmp_path / "a.csv", rows, ("body", "title", "label"))
    first = run(file, tmp_path / "w", {"data.text": ["title"], "training.epochs": 5})
    if first.outcome == "refused":  # Titles alone may be no better than guessing.
        reviewflow.promote(first.run, workspace=tmp_path / "w")
    second = run(file, tmp_path / "w", {"data.text": ["title", "body"]})
    assert second.outcome == "pushed", second.reasons
    assert verdict_of(second, tmp_path / "w").live.accuracy == pytest.approx(
        first.accuracy, abs=0.01
    )
