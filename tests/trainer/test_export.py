import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.summary.summary_iterator import summary_iterator

from reviewflow.model_card import ModelCard
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.runtime.session import Session
from reviewflow.serving.tensors import strings
from tests.trainer.stages import small, train, transform

TEXTS = ["A warm, moving and WONDERFUL film", "", "dull<br />bad zzyzx"]
# Between them, every part that a classic network can have.
NETWORKS = {
    "lstm": small("lstm", model__bidirectional=True, labels__positive="negative"),
    "conv-lstm": small("conv-lstm", model__bidirectional=True, model__units=8),
    "gru": small(
        "lstm", model__cell="gru", model__units=8, training__early_stopping=0, training__epochs=3
    ),
    "embedding-linear": small("embedding-linear", model__embedding=8, training__epochs=4),
    "mlp": small("mlp", model__dropout=0.2),
}
# All are in TensorFlow's core kernel set, which a stock CPU server links. Check before adding one.
CORE_OPS = set((Path(__file__).parent / "core_ops.txt").read_text().split())


@pytest.fixture(scope="module")
def trained(tmp_path_factory, short_reviews):
    """Exports and records, moved out of a folder that is then deleted."""
    made, moved = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("moved")
    transformed = transform(made, small(), short_reviews)
    results = {name: train(made / name, NETWORKS[name], transformed) for name in NETWORKS}
    for name, result in results.items():
        result.model.uri = str(shutil.move(result.model.uri, moved / name))
        result.run.uri = str(shutil.move(result.run.uri, moved / f"{name}-run"))
    shutil.rmtree(made)
    return results


@pytest.fixture(scope="module")
def answers(trained):
    exports = [result.export for result in trained.values()]
    probe = [sys.executable, Path(__file__).with_name("session_probe.py"), json.dumps(TEXTS)]
    done = subprocess.run([*probe, *exports], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(zip(trained, json.loads(done.stdout), strict=True))


every_network = pytest.mark.parametrize("name", NETWORKS)


@every_network
def test_a_moved_export_answers_through_a_graph_session(answers, name):
    signatures = answers[name]
    predicted = signatures["serving_default"]
    probabilities = np.array(predicted["probabilities"])
    assert predicted["classes"] == [["negative", "positive"]] * 3
    assert predicted["label"][::2] == ["positive", "negative"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(predicted["score"], probabilities.max(axis=1))

    assert signatures["classify"].keys() == {"classes", "scores"}
    np.testing.assert_allclose(signatures["classify"]["scores"], probabilities, atol=1e-6)
    positive = 0 if name == "lstm" else 1
    regressed = signatures["regress"]["outputs"]
    np.testing.assert_allclose(regressed, probabilities[:, positive], atol=1e-6)

    explained, encoded = signatures["explain"], signatures["encode"]
    assert explained["label"] == predicted["label"]
    assert explained["tokens"][2] == encoded["tokens"][2] == ["dull", "bad", "zzyzx", "", "", ""]
    assert explained["weights"][1] == [0] * 6
    assert encoded["ids"][2][2:] == [1, 0, 0, 0]


@every_network
def test_an_export_holds_only_ops_of_a_stock_cpu_server(trained, name):
    content = (trained[name].export / "saved_model.pb").read_bytes()
    graph = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for body in graph.library.function for node in body.node_def)]
    assert {node.op for node in nodes} - CORE_OPS == set()
    assert not any(node.attr["_XlaMustCompile"].b for node in nodes)


@every_network
def test_the_export_scores_raw_text_as_training_scored_its_ids(trained, short_reviews, name):
    texts, labels = zip(*short_reviews["validation"], strict=True)
    with Classifier(trained[name].export) as classifier:
        probabilities = classifier.predict(texts).probabilities
    right = probabilities[np.arange(len(texts)), [int(label == "positive") for label in labels]]
    history = trained[name].history
    kept = history["epochs"][history["notes"]["epoch kept"] - 1]
    assert -np.log(right).mean() == pytest.approx(kept["val_loss"], abs=1e-5)
    assert kept["val_accuracy"] > 0.6


@every_network
def test_odd_texts_and_batches_get_finite_answers(trained, name):
    odd = [b"\xff\xfe\xc3", b"", b"\x00", b"x" * 200_000, b"bad " * 100_000]
    session = Session(trained[name].export)
    for signature in (session.signatures[key] for key in ("serving_default", "explain", "encode")):
        fetches = tuple(output.name for output in signature.outputs.values())
        for texts in (odd, [b""], []):
            for output in session.run({signature.inputs["text"].name: strings(texts)}, fetches):
                assert len(output) == len(texts)
                assert output.dtype == object or np.isfinite(output).all()
    session.close()


@every_network
def test_removing_the_top_words_moves_the_score_more_than_random_ones(trained, short_reviews, name):
    texts = [text for text, _ in short_reviews["validation"] if len(text.split()) > 8][:60]
    random = np.random.default_rng(0)
    with Classifier(trained[name].export) as classifier:
        explanations = classifier.explain(texts)
        columns = classifier.predict(texts).probabilities.argmax(axis=1)

        def score_without(choose):
            rest = [
                " ".join(np.delete([token for token, _ in pairs], choose([w for _, w in pairs])))
                for pairs in explanations
            ]
            return classifier.predict(rest).probabilities[np.arange(len(rest)), columns].mean()

        top = score_without(lambda weights: np.argsort(weights)[-2:])
        chance = score_without(lambda weights: random.choice(len(weights), 2, replace=False))
    assert top < chance - 0.05


def test_the_card_and_the_training_record(trained):
    result = trained["lstm"]
    assert ModelCard.read(result.export) == ModelCard(["negative", "positive"], "negative", 114_753)
    assert len(result.history["batches"]) == 2 * 26
    assert result.history["epochs"][0].keys() == {"loss", "accuracy", "val_loss", "val_accuracy"}

    record = Path(result.run.uri)
    words = (record / "meta.tsv").read_text(encoding="utf-8")
    assert words == (result.export / "assets/vocabulary.txt").read_text(encoding="utf-8")
    assert np.loadtxt(record / "vecs.tsv", delimiter="\t").shape == (2998, 32)
    (log,) = (record / "tensorboard").iterdir()
    tags = [value.tag for event in summary_iterator(str(log)) for value in event.summary.value]
    assert (tags.count("epoch/val_loss"), tags.count("batch/accuracy")) == (2, 52)
