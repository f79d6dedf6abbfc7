"""The default model with a tiny encoder, through Transform and Trainer."""

import numpy as np
import pytest
from tensorflow.core.protobuf import saved_model_pb2

from reviewflow import progress
from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.model_card import ModelCard
from reviewflow.models.pretrained.encoding.stored import Encodings
from reviewflow.models.pretrained.source import Reading, Source
from reviewflow.serving.classifier import Classifier
from reviewflow.storage import locate
from tests.pretrained.tiny import TEXTS, write_encoder
from tests.reviews import reviews
from tests.trainer.stages import settings_of, train, transform
from tests.trainer.test_export import CORE_OPS

ROWS = reviews(150, source="rotten_tomatoes")
# TensorFlow Serving links all of TensorFlow Text.
TEXT_OPS = {"FastWordpieceTokenizeWithOffsets", "NormalizeUTF8"}
TEXT_OPS |= {"TFText>FastSentencepieceTokenize"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pretrained")


@pytest.fixture(scope="module")
def reading(folder):
    kinds = ("bert", "xlm-roberta")
    sources = [Source.in_folder(write_encoder(folder / kind, kind), "query: ") for kind in kinds]
    return Reading(sources=sources, budget=1e12)


def transformed_in(folder, rows, reading, **options):
    splits = {"train": rows[20:], "validation": rows[:20]}
    return transform(folder, settings_of("default"), splits, reading=reading, **options)


@pytest.fixture(scope="module")
def transformed(folder, reading):
    return transformed_in(folder, ROWS, reading, crossed=True)


@pytest.fixture(scope="module")
def trained(folder, transformed):
    return train(folder, settings_of("default"), transformed)


@pytest.fixture(scope="module")
def classifier(trained):
    with Classifier(trained.export) as loaded:
        yield loaded


def test_an_answer_depends_on_its_text_alone(classifier):
    texts = [*TEXTS, reviews(1)[0][0], "a " * 100_000, "\x00"]
    together = classifier.predict(texts).probabilities
    alone = [classifier.predict([f"{text}  "]).probabilities[0] for text in texts]
    np.testing.assert_allclose(together, alone, atol=1e-5, equal_nan=False)
    assert classifier.predict([]).probabilities.shape == (0, 2)


def test_an_explanation_depends_on_its_text_alone(classifier):
    texts = ["", ROWS[0][0], "很好 " * 300, ROWS[1][0]]
    together = classifier.explain(texts)
    assert together[0] == []
    for text, explained in zip(texts[1:], together[1:], strict=True):
        tokens, weights = zip(*classifier.explain([text])[0], strict=True)
        assert tokens == tuple(token for token, _ in explained)
        np.testing.assert_allclose(weights, [w for _, w in explained], atol=1e-4, equal_nan=False)


def test_the_export_needs_only_a_stock_server_and_names_its_encoders(trained, reading):
    content = (trained.export / "saved_model.pb").read_bytes()
    graph = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for body in graph.library.function for node in body.node_def)]
    assert {node.op for node in nodes} - CORE_OPS == TEXT_OPS
    assert ModelCard.read(trained.export).pretrained == [one.name for one in reading.sources]


def test_each_members_worth_is_noted(trained):
    members = ("LSTM", "linear model", "bert", "xlm-roberta", "blend")
    assert all(0.2 < trained.history["notes"][f"validation accuracy, {m}"] < 0.9 for m in members)


def test_the_gate_gets_answers_from_fits_that_did_not_see_the_rows(trained, classifier):
    texts, labels = zip(*ROWS[20:], *ROWS[:20], strict=True)
    crossed = CrossedAnswers.read(locate(trained.run.uri)).probabilities
    right = np.array(classifier.classes)[crossed.argmax(1)] == labels
    assert right.mean() < 0.75 < np.mean(classifier.predict(texts).labels == np.array(labels))


def test_a_retrain_encodes_only_new_texts(folder, transformed, reading, tmp_path):
    news, more = [], reviews(7, skip=150, source="rotten_tomatoes")
    with progress.listening(news.append):
        again = transformed_in(tmp_path, ROWS + more, reading, cache=folder / "cache")
    assert {item.detail for item in news} == {
        "bert reads 7 new texts",
        "xlm-roberta reads 7 new texts",
    }
    before, after = (Encodings.read(one.examples.uri) for one in (transformed, again))
    old, new = (one.vectors[0][one.sample.places[:130]] for one in (before, after))
    np.testing.assert_array_equal(old, new)
    assert (folder / "cache").stat().st_mode & 0o077 == 0


def test_a_trial_and_a_warm_start_keep_the_encoders(transformed, trained):
    settings = settings_of("default", training__warm_start=True)
    fitted = transformed.fit(settings, trained, trial=True)
    assert fitted.log.notes["warm start"].startswith("from the live model")
    assert fitted.validation_probabilities.shape == (20, 2)
    assert len(fitted.scorer.pretrained) == 2
