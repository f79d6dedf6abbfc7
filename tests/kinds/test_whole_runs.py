"""Tags, a scale and abstention, from a file to a server's answers."""

import json

import numpy as np
import pandas as pd
import pytest

import reviewflow
from reviewflow.errors import SettingsError
from reviewflow.model_card import ModelCard
from reviewflow.reports.answers import read_answers
from reviewflow.serving.client import Client
from reviewflow.serving.process import server_process
from reviewflow.settings.schema import load_settings
from reviewflow.store.history import History
from reviewflow.store.versions import live_version
from reviewflow.tasks.tags import joined
from reviewflow.workspace import Workspace
from tests.kinds.made_up import CUES, rated, tagged
from tests.pretrained.tiny import write_encoder
from tests.quick import cli_json, quick_settings
from tests.reviews import reviews, write_csv

BRISK = {"training.learning_rate": 0.03, "training.epochs": 6}


def write_tags(path, rows):
    return write_csv(path, [(text, "|".join(tags)) for text, tags in rows])


@pytest.fixture(scope="module")
def tags(tmp_path_factory):
    """The default model, with a tiny encoder."""
    root = tmp_path_factory.mktemp("tags")
    write_tags(root / "data/first.csv", tagged(500))
    encoder = str(write_encoder(root / "encoder", "bert"))
    settings = load_settings(overrides={"model.pretrained": encoder, "spans.settle_seconds": 0})
    return root, reviewflow.run(root / "data", workspace=root / "workspace", settings=settings)


def test_tags_are_found_unasked_and_learned(tags):
    root, result = tags
    assert (result.outcome, result.kind) == ("pushed", "multiple")
    found = reviewflow.evaluate(
        write_tags(root / "new.csv", tagged(200, 1)), workspace=root / "workspace"
    )
    assert min(result.micro_f1, found.micro_f1, found.macro_f1) > 0.95
    assert list(found.classes) == list(CUES)
    page = result.report.read_text()
    assert "micro F1 on 500 unseen rows" in page
    assert "Precision and coverage" in page


def test_a_server_gives_the_tags_that_its_thresholds_choose(tags):
    root, _ = tags
    texts, wanted = zip(*tagged(60, 1), strict=True)
    base = root / "workspace/serving/reviews"
    with server_process(base, "reviews") as (address, _), Client(address) as client:
        found, explained = client.predict([*texts, ""]), client.explain(["a refund, and the film"])
    thresholds = ModelCard.read(base / "1").answer_weights
    assert np.array_equal(found.chosen, found.probabilities >= np.float32(thresholds))
    assert np.mean(np.array(found.answers[:-1]) == list(map(joined, wanted))) > 0.9
    assert {0, 1, 2} <= {len(one.labels) for one in found}
    assert all(one.label == one.labels[0] for one in found if one.labels)
    assert found.confident[:-1].mean() > 0.9
    assert not found.confident[-1]
    assert max(explained[0], key=lambda pair: pair[1])[0] == "refund"


def test_a_scored_file_has_each_rows_tags(tags):
    root, _ = tags
    source = write_csv(
        root / "ask.csv", [["my invoice and refund, the parcel and courier"]], ["text"]
    )
    done = cli_json(
        "predict",
        "--input",
        source,
        "--output",
        root / "out.csv",
        "--workspace",
        root / "workspace",
    )
    assert (done["rows"], done["labels"]) == (1, {"billing": 1, "delivery": 1})
    assert done["unsure"] == 1 - pd.read_csv(root / "out.csv").confident.sum()
    cell = pd.read_csv(root / "out.csv").predicted_labels[0]
    assert sorted(json.loads(cell)) == ["billing", "delivery"]


def test_a_preset_retrains_on_tags_however_each_file_writes_them(tmp_path):
    data, workspace = tmp_path / "data", tmp_path / "workspace"
    write_tags(data / "1.csv", tagged(600))
    assert reviewflow.run(data, workspace=workspace, settings=quick_settings(BRISK)).version == 1

    lines = [json.dumps({"text": t, "labels": [n.upper() for n in s]}) for t, s in tagged(200, 1)]
    (data / "2.jsonl").write_text("\n".join(lines))
    write_tags(data / "3.csv", [(text, tags[:1]) for text, tags in tagged(200, 2) if len(tags) < 2])
    turned = dict(zip(CUES, np.roll(list(CUES), 1), strict=True))
    write_tags(data / "4.csv", [(text, [turned[n] for n in tags]) for text, tags in tagged(200, 3)])
    result = reviewflow.run(data, workspace=workspace, push=False)
    assert (result.outcome, result.rows.skipped) == ("held", 0)
    assert [aside.span for aside in result.set_aside] == ["4.csv"]
    assert "micro F1 is" in " ".join(result.reasons)

    held = reviewflow.predict(["torn and scratched"], workspace=workspace, run=result.run)
    assert (held.classes, held[0].labels, held.version) == (list(CUES), ["quality, fit"], None)
    found = reviewflow.evaluate(data / "2.jsonl", workspace=workspace, run=result.run)
    assert (found.version, found.unseen_labels) == (None, {})
    assert found.micro_f1 > 0.9


@pytest.fixture(scope="module")
def stars(tmp_path_factory):
    root = tmp_path_factory.mktemp("stars")
    data = write_csv(root / "train.csv", rated(900))
    overrides = {"model.pretrained": "none", "gate.metric": "mae", "abstain.precision": 0.88}
    overrides["tune.trials"] = 2
    settings = load_settings(overrides=overrides)
    return root, reviewflow.tune(data, workspace=root / "workspace", settings=settings)


def test_a_scale_is_ordered_by_value_and_tuned_for_the_least_error(stars):
    root, result = stars
    assert (result.outcome, result.kind, result.metric) == ("pushed", "ordered", "mae")
    assert result.best == min(result.trials, key=lambda one: (one.score, one.loss)).values
    texts = [f"{mood} {mood} {mood} , this film" for mood in ("dreadful", "passable", "superb")]
    found = reviewflow.predict(texts, workspace=root / "workspace")
    assert (found.classes, found.labels) == (["2", "4", "6", "8", "10"], ["2", "6", "10"])
    np.testing.assert_allclose(found.expected, found.probabilities @ [2, 4, 6, 8, 10], rtol=1e-5)
    assert "mean absolute error on 900 unseen rows" in result.report.read_text()


def test_confident_answers_keep_the_promise_on_new_rows(stars):
    root, result = stars
    assert any("At least 88% of confident answers" in reason for reason in result.reasons)
    found = reviewflow.evaluate(
        write_csv(root / "new.csv", rated(2000, 1)), workspace=root / "workspace"
    )
    assert found.mae == pytest.approx(result.mae, abs=0.15)
    assert found.accuracy < 0.88 <= found.confident_accuracy
    assert found.coverage == pytest.approx(result.coverage, abs=0.1)
    assert found.precision_by_coverage[0].precision == pytest.approx(found.accuracy)


def test_the_report_explains_only_the_answer_that_it_shows(stars):
    workspace = stars[0] / "workspace"
    version = live_version(History(Workspace.open(workspace)), "reviews")
    shown = read_answers(version.evaluation, version.export, version.run.task).mistakes.shown
    texts = ["".join(piece for piece, _ in one.passage.excerpt) for one in shown]
    served = reviewflow.predict(texts, workspace=workspace).labels
    same = [label == one.row["predicted"] for label, one in zip(served, shown, strict=True)]
    assert [one.passage.marked for one in shown] == same
    assert set(same) == {True, False}


def test_text_like_nothing_in_training_is_not_confident(stars):
    texts = ["", "   ", "这家店很好吃", "superb superb superb zzxq vvkj qqwp xxjz kkqv"]
    found = reviewflow.predict(texts, workspace=stars[0] / "workspace")
    assert (found.familiarity < 0).all()
    assert not found.confident.any()


def test_a_short_remark_is_familiar_to_a_model_of_long_reviews(tmp_path):
    data, workspace = write_csv(tmp_path / "long.csv", reviews(150)), tmp_path / "workspace"
    settings = load_settings(overrides={"model.pretrained": "none", "training.epochs": 1})
    run = reviewflow.run(data, workspace=workspace, settings=settings, push=False).run
    remarks = ["superb, wonderful", "Never again.", "boring and slow", "A good film."]
    others = ["zzxq vvkj qqwp", "Ich möchte meine Bestellung sofort stornieren lassen"]
    found = reviewflow.predict(remarks + others, workspace=workspace, run=run)
    assert found.confident.tolist() == [True] * len(remarks) + [False] * len(others)


def test_a_promise_that_cannot_be_kept_is_not_made(tmp_path):
    data = write_csv(tmp_path / "train.csv", rated(400), ["text", "stars"])
    settings = quick_settings(BRISK | {"abstain.precision": 0.99})
    result = reviewflow.run(data, workspace=tmp_path / "workspace", settings=settings)
    assert (result.kind, result.coverage) == ("ordered", 0)
    assert any("No threshold can promise 99%" in r and "can be had" in r for r in result.reasons)


def test_an_error_metric_needs_a_scale(tmp_path):
    rows = [(text, tags[0]) for text, tags in tagged(100) if tags and "," not in tags[0]]
    settings = quick_settings({"gate.metric": "mae"})
    with pytest.raises(SettingsError, match=r"labels\.order"):
        reviewflow.run(
            write_csv(tmp_path / "a.csv", rows), workspace=tmp_path / "w", settings=settings
        )
