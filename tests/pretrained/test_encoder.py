"""Our tokenisers and encoders against Hugging Face's own."""

import json

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from reviewflow.errors import SettingsError
from reviewflow.models.pretrained.choice import choose
from reviewflow.models.pretrained.encoder import Encoder
from reviewflow.models.pretrained.settings import PretrainedModel
from reviewflow.models.pretrained.subwords.tokenizer import Tokenizer
from reviewflow.models.pretrained.subwords.windows import shortened
from tests.hub import use_hub
from tests.pretrained.tiny import REFERENCES, TEXTS, TOKENIZERS, write_encoder

EXPECTED = json.loads((REFERENCES / "outputs.json").read_bytes())


def assert_as_expected(name, folder, prefix=""):
    ids, encoder = Tokenizer(folder, prefix)(tf.constant(TEXTS)), Encoder(folder)
    assert ids.to_list() == [text["ids"] for text in EXPECTED[name]]
    pooled = encoder.pooled(ids).numpy().reshape(len(TEXTS), -1, encoder.architecture.width)
    expected = [text["pooled"] for text in EXPECTED[name]]
    np.testing.assert_allclose(pooled[..., :4], expected, atol=2e-3)


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_ids_and_vectors_are_the_reference_ones(tmp_path, kind):
    assert_as_expected(kind, write_encoder(tmp_path, kind))


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - TOKENIZERS.keys()))
def test_a_real_encoder_gives_the_reference_ids_and_vectors(monkeypatch, name):
    use_hub(monkeypatch, online=True)
    (source,) = choose(PretrainedModel(pretrained=name), [], 0, 2).sources
    assert_as_expected(name, source.folder(), source.prefix)


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def tokenize(request, tmp_path_factory):
    tokenizer = Tokenizer(write_encoder(tmp_path_factory.mktemp("tiny"), request.param))
    traced = tf.function(tokenizer, [tf.TensorSpec([None], tf.string)], autograph=False)
    return lambda texts: traced(tf.constant(texts, tf.string)).to_list()


@settings(max_examples=40)
@given(st.lists(st.text(max_size=30).map(str.encode) | st.binary(max_size=8), max_size=4))
def test_any_bytes_give_the_same_ids_alone_as_together(tokenize, texts):
    assert tokenize(texts) == [tokenize([b" " + text + b"\n"])[0] for text in texts]


def test_markup_and_lookalike_marks_are_not_the_encoders_marks(tokenize):
    plain, spaced, marked = tokenize(["a b", " a<br />\u00a0\tb ", "a [SEP] </s> b"])
    assert spaced == plain
    assert marked.count(plain[-1]) == 1


def test_a_huge_text_is_read_at_both_ends(tokenize):
    text = "first " + "the 很 " * 200_000 + "last"
    (huge,), (short,) = tokenize([text]), tokenize(["first the 很 the 很 last"])
    assert (huge[:4], huge[-4:]) == (short[:4], short[-4:])
    assert len(huge) < 13_000


def test_a_long_row_keeps_its_start_and_its_end():
    rows = tf.ragged.constant([list(range(20)), [], [1, 2, 3], list(range(6))])
    expected = [[0, 1, 16, 17, 18, 19], [], [1, 2, 3], list(range(6))]
    assert shortened(rows, 6).to_list() == expected


def test_a_vector_does_not_depend_on_the_batch(tmp_path):
    encoder, random = Encoder(write_encoder(tmp_path)), np.random.default_rng(0)
    texts = [random.integers(600, size=n).tolist() for n in random.integers(1, 130, size=60)]
    together = encoder.pooled(tf.ragged.constant(texts))
    alone = [encoder.pooled(tf.ragged.constant([text]))[0] for text in texts]
    np.testing.assert_allclose(together, alone, atol=1e-5)
    assert encoder.pooled(tf.ragged.constant(texts)[:0]).shape == (0, encoder.width)


def without_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["encoder.layer.2.output.dense.bias"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda at: (at / "config.json").write_text('{"model_type": "gpt2"}'),
            "'gpt2'.*takes BERT",
        ),
        (lambda at: (at / "config.json").write_text("<html>"), "not an encoder's configuration"),
        (lambda at: (at / "model.safetensors").write_bytes(b"PK" * 9), "as safetensors"),
        (lambda at: (at / "tokenizer.json").write_text("{}"), "not the tokenizer"),
        (without_a_weight, "lacks the weight"),
    ],
)
def test_damaged_files_are_named(tmp_path, damage, message):
    damage(write_encoder(tmp_path))
    with pytest.raises(SettingsError, match=message):
        Encoder(tmp_path), Tokenizer(tmp_path)
