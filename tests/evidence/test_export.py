import numpy as np
import pytest
from tensorflow.core.protobuf import saved_model_pb2

from benchmarks.peers import Labelled, tfidf_svm
from reviewflow.models.training.checkpoints import read_variables
from reviewflow.serving.classifier import Classifier
from tests.evidence.data import calibration_error, one_liners, unseen_one_liners
from tests.reviews import reviews
from tests.trainer.test_export import CORE_OPS


@pytest.fixture(scope="module")
def classifier(fitted):
    with Classifier(fitted.export) as loaded:
        yield loaded


def test_it_beats_tfidf_and_an_svm_and_is_calibrated(classifier, fitted):
    texts, labels = map(np.array, unseen_one_liners())
    seen = [row for rows in one_liners().values() for row in rows]
    peer = tfidf_svm(Labelled(*np.array(seen, object).T))(texts)
    answers = classifier.predict(texts.tolist())
    assert np.mean(answers.labels == labels) > np.mean(peer == labels) > 0.6
    assert calibration_error(answers.probabilities, (labels == "positive").astype(int)) < 0.06
    assert 0 < fitted.history["notes"]["calibration error"] < 0.2


def test_an_answer_depends_on_its_text_alone(classifier):
    texts = ["", "dull", reviews(1)[0][0], "很好 zzyzx", "fine " * 64, "a " * 100_000, "!"]
    together = classifier.predict(texts).probabilities
    alone = [classifier.predict([f"{text}  "]).probabilities[0] for text in texts]
    np.testing.assert_allclose(together, alone, atol=1e-5, equal_nan=False)
    assert classifier.predict([]).probabilities.shape == (0, 2)
    assert classifier.explain([""]) == [[]]


def test_removing_the_top_words_moves_the_score_more_than_random_ones(classifier):
    texts = list(next(unseen_one_liners())[:100])
    before, explained = classifier.predict(texts), classifier.explain(texts)

    def fall(choose):
        rest = []
        for pairs in explained:
            gone = choose(np.array([weight for _, weight in pairs]))[:2]
            rest.append(" ".join(token for at, (token, _) in enumerate(pairs) if at not in gone))
        after = classifier.predict(rest).probabilities
        return np.mean(before.scores - after[np.arange(100), before.probabilities.argmax(1)])

    random = np.random.default_rng(0)
    at_random = fall(lambda weights: random.permutation(len(weights)))
    assert fall(lambda weights: np.argsort(-weights)) > max(5 * at_random, 0.1)
    assert fall(np.argsort) < 0


def test_the_export_needs_only_a_stock_server_and_holds_no_raw_counts(fitted):
    content = (fitted.export / "saved_model.pb").read_bytes()
    graph = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for body in graph.library.function for node in body.node_def)]
    assert {node.op for node in nodes} - CORE_OPS == set()
    assert len(content) < 1_000_000
    assert not (fitted.export / "assets" / "gram_counts.npz").read_bytes()


def test_the_same_seed_gives_the_same_model(prepared, fitted):
    stored = read_variables(str(fitted.export))
    for name, variable in prepared.fit().scorer.variables.items():
        np.testing.assert_array_equal(variable, stored[name], err_msg=name)


def test_a_warm_start_begins_where_the_live_model_ended(prepared, fitted):
    warm = prepared.fit(
        fitted, training__warm_start=True, training__epochs=1, training__learning_rate=1e-9
    ).log
    assert warm.notes["warm start"].startswith("from the live model")
    ended = fitted.history["epochs"][-1]["val_loss"]
    assert warm.epochs[0]["val_loss"] == pytest.approx(ended, abs=1e-4)
