import zlib
from collections import Counter

import pyarrow as pa
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from tfx.types import Channel, standard_artifacts

from reviewflow.components.transform import Transform
from reviewflow.errors import DataError
from reviewflow.examples.files import read_batches, split_files, split_names
from reviewflow.models.classic.words import split_words
from reviewflow.transform.preprocessing import TransformGraph, saved_model_of
from reviewflow.transform.vocabulary import read_vocabulary
from tests.reviews import reviews
from tests.trainer.stages import recipe_of, settings_of, transform

SPLITS = {
    "train": [("the the the b a", "no"), ("", "yes"), ("The c, a b d", "yes")],
    "validation": [("z z z z z z a", "no")],
    "gate": [("y y y y y y y", "no")],
}


def rows_of(transformed, split):
    batches = read_batches(split_files(transformed.examples.uri, split))
    return pa.Table.from_batches(batches).to_pydict()


def vocabulary_of(transformed):
    return read_vocabulary(saved_model_of(transformed.graph.uri))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    settings = settings_of(text__vocabulary_size=6, text__length=4)
    folder = tmp_path_factory.mktemp("small")
    return transform(folder, settings, SPLITS, classes=["yes", "unseen", "no"], rows_per_file=2)


def test_the_vocabulary_is_of_training_rows_by_count_and_then_spelling(small):
    assert vocabulary_of(small) == ["the", "a", "b", "c"]
    stock_reader = tft.TFTransformOutput(small.graph.uri)
    assert stock_reader.vocabulary_by_name("vocabulary.txt") == [b"the", b"a", b"b", b"c"]


def test_rows_keep_their_order_key_and_class(small):
    assert split_names(small.examples) == ["train", "validation"]
    keys = [[zlib.crc32(text.encode())] for text, _ in SPLITS["train"]]
    assert rows_of(small, "train") == {
        "ids": [[2, 2, 2, 4], [], [2, 5, 3, 4]],
        "label": [[b"no"], [b"yes"], [b"yes"]],
        "key": keys,
        "group": keys,
        "fold": [[-1]] * 3,
        "typical": [[1]] * 3,
    }
    assert rows_of(small, "validation")["ids"] == [[1, 1, 1, 1]]


def test_the_saved_graph_gives_the_ids_that_were_written(small):
    features = TransformGraph(small.graph.uri)(tf.constant([text for text, _ in SPLITS["train"]]))
    assert features["ids"].to_list() == rows_of(small, "train")["ids"]


def test_skipping_the_commonest_words_and_cutting_the_start(tmp_path):
    settings = settings_of(text__skip_commonest=1, text__length=3, text__cut="start")
    transformed = transform(tmp_path, settings, SPLITS)
    assert vocabulary_of(transformed) == ["a", "b", "c", "d"]
    assert rows_of(transformed, "train")["ids"] == [[1, 3, 2], [], [2, 3, 5]]


def test_workers_and_file_sizes_change_nothing(tmp_path):
    settings = settings_of(text__vocabulary_size=502)
    splits = {"train": reviews(400, source="rotten_tomatoes"), "validation": reviews(20)}
    alone = transform(tmp_path / "alone", settings, splits)
    options = ["--direct_num_workers=3", "--direct_running_mode=multi_threading"]
    shared = transform(tmp_path / "shared", settings, splits, rows_per_file=7, beam_options=options)

    tokens = split_words(tf.constant([text for text, _ in splits["train"]]), settings.text)
    counts = Counter(tokens.flat_values.numpy())
    expected = [word.decode() for word in sorted(counts, key=lambda w: (-counts[w], w))[:500]]
    assert vocabulary_of(alone) == vocabulary_of(shared) == expected
    for split in splits:
        assert rows_of(alone, split) == rows_of(shared, split)


def test_texts_with_no_words_left_are_explained(tmp_path):
    transformed = transform(tmp_path, settings_of("stacked-bilstm"), SPLITS)
    with pytest.raises(DataError, match=r"No words are left.*text\.keep"):
        vocabulary_of(transformed)


def test_only_what_shapes_the_features_is_in_the_cache_key():
    def key(**overrides):
        settings, examples = settings_of(**overrides), Channel(type=standard_artifacts.Examples)
        return Transform(
            examples=examples, recipe=recipe_of(settings, ["a"]).features, encodings_cache="cache"
        ).exec_properties

    assert key() == key(model__cell="gru", text__pad="start", training__epochs=1)
    assert key() != key(text__length=10)
