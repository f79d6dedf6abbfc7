import gzip

import numpy as np
import pytest
import tensorflow as tf

from reviewflow.errors import DataError
from reviewflow.models.classic.scorer import ClassicScorer
from reviewflow.models.classic.start import starting_network, warm_start
from reviewflow.models.training.vectors import read_vectors
from reviewflow.serving.classifier import Classifier
from reviewflow.transform.preprocessing import TransformGraph, saved_model_of
from reviewflow.transform.vocabulary import read_vocabulary
from tests.trainer.stages import small, train, transform

GLOVE = "The 9 9\nthe 1 2\nthe end 7 7\nFilm 3 -4e0\nFILM 8 8\n\nother 5 6\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("glove.txt.gz", gzip.compress(GLOVE.encode(), mtime=0)),
        ("word2vec.vec", ("\ufeff6 2\n" + GLOVE).replace("\n", " \r\n").encode()),
    ],
)
def test_vectors_are_read_for_the_wanted_words(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors, found = read_vectors(tmp_path / name, ["film", "absent", "the"])
    assert vectors.tolist() == [[3, -4], [0, 0], [1, 2]]
    assert found.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("short.txt", b"a 1 2\nthe 1\n", "line 2: expected 2 numbers"),
        ("long.txt", b"a 1 2\nthe 1 2 3\n", "line 2: expected 2 numbers"),
        ("nan.txt", b"the nan 1\n", "line 1: expected 2 numbers"),
        ("binary.bin", b"1 2\nthe \x00\x00\x80\x3f\xff\x00\x00\x40", "line 2: expected 2 numbers"),
        ("foreign.txt", b"das 1 2\n", "none of the training texts' words"),
        ("empty.txt", b"", "none of the training texts' words"),
        ("broken.gz", b"not gzip", "Cannot read the word vectors"),
    ],
)
def test_a_bad_vectors_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_vectors(tmp_path / name, ["the"])


@pytest.mark.parametrize("frozen", [True, False])
def test_pretrained_vectors_set_the_width_and_may_be_frozen(tmp_path, transformed, frozen):
    (tmp_path / "glove.txt").write_text(GLOVE)
    settings = small(
        "embedding-linear", model__vectors=tmp_path / "glove.txt", model__freeze_vectors=frozen
    )
    fitted = transformed.fit(settings)
    film = fitted.word_vectors.vectors[fitted.word_vectors.words.index("film")]
    np.testing.assert_allclose(film, [3, -4], atol=0.6)
    assert (film.tolist() == [3, -4]) == frozen


@pytest.fixture(scope="module")
def base(tmp_path_factory, transformed):
    return train(tmp_path_factory.mktemp("base"), small(), transformed)


@pytest.fixture(scope="module")
def with_new_words_and_label(tmp_path_factory, short_reviews):
    rows = [*short_reviews["train"], *[("a zebra's spam, not dull", "spam")] * 400]
    classes = ["negative", "positive", "spam"]
    splits = {"train": rows, "validation": short_reviews["validation"]}
    return transform(tmp_path_factory.mktemp("changed"), small(), splits, classes=classes)


def warm(transformed, base, **overrides):
    job = transformed.job(small(training__warm_start=True, **overrides), base)
    words = read_vocabulary(saved_model_of(transformed.graph.uri))
    network = starting_network(job, words, {})
    note = warm_start(network, job.base_model, words, job.task.classes)
    return ClassicScorer(network, job.task), note


@pytest.mark.parametrize("changed", [False, True])
def test_a_warm_start_answers_as_the_base_did(base, transformed, with_new_words_and_label, changed):
    texts = ["a dull and bad movie", "not the best film of the year", ""]
    data = with_new_words_and_label if changed else transformed
    scorer, note = warm(data, base)
    assert note.startswith("from the live model")
    old_columns = scorer.probabilities(TransformGraph(data.graph.uri)(tf.constant(texts)))[:, :2]
    with Classifier(base.export) as classifier:
        expected = classifier.predict(texts).probabilities
    np.testing.assert_allclose(old_columns / np.sum(old_columns, 1)[:, None], expected, atol=1e-5)


@pytest.mark.parametrize("dense", [[16], [16, 8]])
def test_a_base_of_another_shape_gives_a_cold_start_and_says_so(base, transformed, dense):
    assert warm(transformed, base, model__dense=dense)[1].startswith("no: ")
