"""Whole runs on real TFX."""

import random
import shutil

import grpc
import numpy as np
import pandas as pd
import pytest

import reviewflow
from reviewflow.gate.verdict import Verdict
from reviewflow.model_card import ModelCard
from reviewflow.pipeline.runs import stages
from reviewflow.pipeline.runs.request import RunRequest
from reviewflow.serving.probe import probe
from reviewflow.serving.process import running_server
from reviewflow.store.history import History
from reviewflow.workspace import Workspace, versions_in
from tests.quick import QUICK_FLAGS, cli, cli_json, quick_settings
from tests.reviews import reviews, write_csv

SWAPPED = {"positive": "negative", "negative": "positive"}


def run(data, workspace, overrides=None, **options):
    return reviewflow.run(data, workspace=workspace, settings=quick_settings(overrides), **options)


def outputs(workspace, number):
    history = History(Workspace.open(workspace))
    return history.outputs(history.run(number))


def test_a_run_passes_through_every_component(trained):
    components = "ExampleGen StatisticsGen SchemaGen ExampleValidator Transform Trainer Evaluator"
    assert {*components.split(), "InfraValidator", "Pusher"} <= set(trained.first.seconds)
    assert (trained.first.version, trained.second.version) == (1, 2)
    assert trained.second.rows.model_dump() == {"read": 2000, "kept": 2000, "skipped": 0}
    assert trained.second.accuracy > 0.75
    assert (
        trained.workspace / "serving/reviews/2/assets.extra/tf_serving_warmup_requests"
    ).exists()


def test_tfmas_metrics_agree_with_the_scored_rows(trained):
    import tensorflow_model_analysis as tfma

    evaluation = outputs(trained.workspace, 2).evaluation
    rows, verdict = pd.read_parquet(evaluation / "scores.parquet"), Verdict.read(evaluation)
    right = rows.label == rows.predicted
    assert verdict.candidate.accuracy == pytest.approx(right.mean())
    assert verdict.live.accuracy == pytest.approx((rows.label == rows.live_predicted).mean())
    positive = verdict.candidate.classes["positive"]
    assert positive.recall == pytest.approx(right[rows.label == "positive"].mean())
    assert positive.precision == pytest.approx(right[rows.predicted == "positive"].mean())
    long = verdict.candidate.slices["length"]["2500+"]
    assert long.accuracy == pytest.approx(right[rows.length >= 2500].mean())
    assert tfma.load_eval_result(str(evaluation), model_name="candidate").slicing_metrics


def test_a_plain_grpc_client_gets_the_evaluators_probabilities(tmp_path):
    import tensorflow as tf
    from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

    # The export itself answers only the rows that were not cross-scored.
    workspace, held_out = tmp_path / "w", write_csv(tmp_path / "a.csv", reviews(200, skip=3000))
    data = write_csv(tmp_path / "b.csv", reviews(500))
    reviewflow.run(data, eval_data=held_out, workspace=workspace, settings=quick_settings())
    rows = pd.read_parquet(outputs(workspace, 1).evaluation / "scores.parquet")
    request = predict_pb2.PredictRequest(model_spec={"name": "reviews"})
    request.inputs["text"].CopyFrom(tf.make_tensor_proto(list(rows.text[:20])))
    with (
        running_server(workspace / "serving/reviews", "reviews") as address,
        grpc.insecure_channel(address) as channel,
    ):
        answer = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, 30)
    served = tf.make_ndarray(answer.outputs["probabilities"])
    np.testing.assert_allclose(served, np.stack(rows.probabilities[:20]), atol=1e-5)
    printed = cli_json("predict", "--workspace", workspace, rows.text[0])["predictions"]
    assert printed[0]["score"] == pytest.approx(served[0].max(), abs=1e-5)


def test_a_stock_component_reads_our_examples(trained):
    from tfx.components.util import tfxio_utils
    from tfx.types import artifact_utils

    store = History(Workspace.open(trained.workspace)).store
    found = next(a for a in store.get_artifacts_by_type("Examples") if "ExampleGen" in a.uri)
    examples = artifact_utils.deserialize_artifact(store.get_artifact_type("Examples"), found)
    source = tfxio_utils.get_split_tfxio([examples], "train", telemetry_descriptors=["test"])
    assert {"text", "label"} <= set(source.ArrowSchema().names)


def test_an_unchanged_rerun_loads_no_tfx_and_pushes_nothing(trained, workspace):
    arguments = ["run", trained.data, "--workspace", workspace, *QUICK_FLAGS]
    done = cli(*arguments, python_flags=["-X", "importtime"])
    assert (done.returncode, done.stdout.split(".")[0]) == (0, "Unchanged")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "ml_metadata" in imported
    assert not imported & {"tfx", "tensorflow", "apache_beam"}
    assert versions_in(workspace / "serving/reviews") == [1, 2]


@pytest.mark.parametrize("change", ["byte", "setting", "code"])
def test_a_change_is_noticed(trained, workspace, tmp_path, monkeypatch, change):
    data = shutil.copytree(trained.data, tmp_path / "data")

    def begin(overrides=None):
        request = RunRequest([data], quick_settings(overrides))
        return stages.begin(History(Workspace.open(workspace)), request)

    assert begin().outcome == "unchanged"
    if change == "byte":
        path = data / "week-2.csv"
        path.write_bytes(path.read_bytes().replace(b" movie", b" novie", 1))
        shutil.copystat(trained.data / "week-2.csv", path)
    if change == "code":
        monkeypatch.setattr(stages, "code_version", lambda: "another")
    assert begin({"training.seed": 1} if change == "setting" else None).outcome == "running"


def test_shuffled_labels_are_refused_and_again_on_a_rerun(tmp_path):
    texts, labels = zip(*reviews(1500), strict=True)
    shuffled = random.Random(0).sample(labels, len(labels))
    data = write_csv(tmp_path / "shuffled.csv", zip(texts, shuffled, strict=True))
    # A name that means something to SQLite's URIs.
    workspace = tmp_path / "내 work #1 50%"
    arguments = ["run", data, "--workspace", workspace, *QUICK_FLAGS]
    done = cli(*arguments)
    assert done.returncode == 3, done.stderr
    assert "not clearly above the 50.0% of guessing" in done.stdout
    assert [line.split()[0] for line in done.stderr.splitlines()][:2] == ["Read", "Imports"]
    assert "tensorflow" not in done.stderr.lower()
    assert not versions_in(workspace / "serving/reviews")
    again = cli_json(*arguments, status=3)
    assert (again["outcome"], again["run"], again["version"]) == ("refused", 1, None)


def test_swapped_labels_are_refused_until_promoted(workspace, tmp_path):
    data = write_csv(tmp_path / "swapped.csv", [(t, SWAPPED[name]) for t, name in reviews(2000)])
    result = run(data, workspace)
    assert result.accuracy > 0.75
    assert (result.outcome, result.live_version) == ("refused", 2)
    assert "blessed on" in result.reasons[0]
    assert "reviewflow promote 3" in result.reasons[-1]

    assert reviewflow.promote(3, workspace=workspace).version == 3
    assert reviewflow.status(workspace=workspace).versions[-1].action == "promote"
    assert reviewflow.evaluate(data, workspace=workspace).accuracy > 0.75
    assert run(data, workspace).outcome == "unchanged"


def test_a_file_overwritten_with_other_swapped_texts_is_refused(tmp_path):
    data, workspace = write_csv(tmp_path / "export.csv", reviews(1200)), tmp_path / "workspace"
    assert run(data, workspace).outcome == "pushed"
    write_csv(data, [(text, SWAPPED[label]) for text, label in reviews(1200, skip=2000)])
    result = run(data, workspace)
    assert result.outcome == "refused"
    assert "may be swapped" in result.reasons[0]


def test_many_empty_texts_stop_the_push_and_a_gate_setting_does_not_retrain(tmp_path):
    rows = [*reviews(1000), *[(" ", "positive"), ("", "negative")] * 200]
    data, workspace = write_csv(tmp_path / "a.csv", rows), tmp_path / "workspace"
    result = run(data, workspace)
    assert result.outcome == "refused"
    assert "400 of the" in result.reasons[0]

    held = run(data, workspace, {"gate.max_empty_share": 0.5}, push=False)
    assert (held.outcome, held.live_version) == ("held", None)
    assert outputs(workspace, 1).model == outputs(workspace, 2).model
    assert reviewflow.promote(held.run, workspace=workspace).version == 1


def test_a_new_label_is_appended_and_eval_rows_judge(workspace, tmp_path):
    short = [(text, "brief") for text, _ in reviews(500, source="rotten_tomatoes")]
    rows = [(*row, "shop " + "ab"[i % 2]) for i, row in enumerate(reviews(2500) + short[:400])]
    header = ("text", "label", "shop")
    data = write_csv(tmp_path / "a.csv", rows, header)
    judged = [(*row, "shop a") for row in reviews(200, skip=3000) + short[400:]]
    eval_data = write_csv(tmp_path / "b.csv", judged, header)
    result = run(data, workspace, {"gate.slices": ["shop"]}, eval_data=eval_data)
    assert result.outcome == "pushed", result.reasons
    card = ModelCard.read(workspace / "serving/reviews/3")
    assert card.classes == ["negative", "positive", "brief"]
    verdict = Verdict.read(outputs(workspace, 3).evaluation)
    assert verdict.candidate.rows == verdict.candidate.slices["shop"]["shop a"].rows == 300


def test_an_export_that_cannot_serve_is_found_out(trained, tmp_path):
    export = shutil.copytree(trained.workspace / "serving/reviews/2", tmp_path / "export")
    assert probe(export, ["A film."]).fault is None
    for path in (export / "variables").glob("variables.data*"):
        path.write_bytes(b"")
    assert "could not serve" in probe(export, ["A film."]).fault


def test_evaluate_counts_every_row_and_names_unseen_labels(trained, tmp_path):
    rows = [(text, label.upper()) for text, label in reviews(300, skip=5000)]
    data = write_csv(tmp_path / "test.csv", [*rows, *[("It was a film.", "neutral")] * 10])
    found = cli_json("evaluate", data, "--workspace", trained.workspace, "--version", 1)
    assert (found["version"], found["rows"]["kept"]) == (1, 310)
    assert found["unseen_labels"] == {"neutral": 10}
    answers = reviewflow.predict([t for t, _ in rows], workspace=trained.workspace, version=1)
    hits = sum(a.label == row[1].lower() for a, row in zip(answers.predictions, rows, strict=True))
    assert found["accuracy"] == pytest.approx(hits / 310)
