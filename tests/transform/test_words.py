import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.errors import SettingsError
from reviewflow.models.classic.words import split_words
from reviewflow.models.registry import TextSettings
from reviewflow.settings.schema import load_settings

DELETE, SPLIT = {"punctuation": "delete"}, {"punctuation": "split"}
HANGUL = {"keep": "[ㄱ-ㅎㅏ-ㅣ가-힣 ]"}


def words(text, **options):
    (row,) = split_words(tf.constant([text]), TextSettings(**options)).to_list()
    return [token.decode() for token in row]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("It's GOOD,<br />so-so!", DELETE, "its good soso"),
        ("It's GOOD,<br />so-so!", SPLIT, "it's good so so"),
        ("It’s “fine”—really…", DELETE, "its fine really"),
        ("It’s “fine”—really…", SPLIT, "it's fine really"),
        ("a<BR>b<br/>c", DELETE, "a b c"),
        ("a!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~b", DELETE, "ab"),
        ("ÉCOLE Straße ПРИВЕТ ΚΑΛΌ", DELETE, "école straße привет καλό"),
        ("यह फ़िल्म अच्छी है।", DELETE, "यह फ़िल्म अच्छी है"),
        ("فيلم رائع، جدا", SPLIT, "فيلم رائع جدا"),
        ("很好。ok ですね", SPLIT, "很 好 ok で す ね"),
        ("ดีมาก", SPLIT, "ดี ม า ก"),
        ("a\x00b\r\nc\x85d\u00a0e\u2028f\u3000g\th", DELETE, "a b c d e f g h"),
        ("정말 GOOD 재밌다!!ㅋㅋ 10점", HANGUL, "정말 재밌다ㅋㅋ 점"),
        ("Why? No, 100%!", {"keep": "[a-z!?]"}, "why? no !"),
        ("abc 123 Щи", {"keep": r"(\p{Cyrillic})|\d"}, "123 щи"),
        (b"caf\xe9 \xff\xfe ok", DELETE, "caf\ufffd \ufffd\ufffd ok"),
        (" <br /> ... ", DELETE, ""),
    ],
)
def test_cleaning(text, options, expected):
    assert words(text, **options) == expected.split()


@settings(max_examples=60)
@given(
    st.one_of(st.binary(max_size=40), st.text(max_size=40).map(str.encode)),
    st.sampled_from([DELETE, SPLIT, HANGUL, {"keep": "."}]),
)
def test_tokens_are_valid_text_without_white_space_whatever_goes_in(text, options):
    tokens = words(text, **options)
    assert all(token.split() == [token] for token in tokens)
    assert words(b" " + text + b" \n", **options) == tokens


def test_a_bad_pattern_is_refused_with_the_settings():
    with pytest.raises(SettingsError, match=r"text\.keep: .*missing \]"):
        load_settings(preset="lstm", overrides={"text.keep": "[a-z"})
