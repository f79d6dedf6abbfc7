import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.models.evidence.features.grams import GramPlan, grams_of
from reviewflow.models.evidence.features.tokens import (
    MOST_BYTES,
    hash_tokens,
    space_tokens,
    split_tokens,
)

quickly = settings(max_examples=40, derandomize=True, deadline=None)


def tokens_of(texts):
    return split_tokens(space_tokens(tf.constant(texts, tf.string)))


def decoded(texts):
    return [[token.decode() for token in row] for row in tokens_of(texts).to_list()]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It’s GOOD,<br />9/10!", ["it's", "good", "9", "/", "10", "!"]),
        ("'Ça' ÉTAIT\x85Плохо", ["'", "ça", "'", "était", "плохо"]),
        ("재밌다 ㅋㅋ很好ね", ["재", "밌", "다", "ㅋ", "ㅋ", "很", "好", "ね"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("बहुत अच्छा👍👍", ["बहुत", "अच्छा", "👍", "👍"]),
        (b"bad\xff\x00bytes", ["bad", "\ufffd", "bytes"]),
        (" \n", []),
    ],
)
def test_tokens(text, tokens):
    assert decoded([text]) == [tokens]


def test_a_text_is_cut_at_the_limit_even_inside_a_character():
    (tokens,) = decoded(["好" * MOST_BYTES])
    assert tokens.count("好") == MOST_BYTES // 3


@quickly
@given(st.lists(st.text(), max_size=4))
def test_tokens_depend_on_neither_neighbours_nor_trailing_space(texts):
    assert decoded(texts) == [decoded([f"{text} \n"])[0] for text in texts]


@quickly
@given(st.lists(st.lists(st.sampled_from(["a", "b", "ab", "é"]), max_size=7), max_size=4))
def test_keys_are_equal_exactly_where_the_grams_are(texts):
    def runs(sequences, length):
        return [
            (number, tuple(items[max(end - length, 0) : end]))
            for number, items in enumerate(sequences)
            for end in range(1, len(items) + 1)
        ]

    spelt = ["".join(f"{word} " for word in words) for words in texts]
    kinds = [runs(texts, n) for n in (1, 2, 3)] + [runs(spelt, n) for n in (3, 4, 5)]
    expected = [(text, (kind, run)) for kind, found in enumerate(kinds) for text, run in found]

    tokens = tokens_of([" ".join(words) for words in texts])
    grams = grams_of(GramPlan(order=3, spelling=True), hash_tokens(tokens), tokens)
    keys, names = grams.keys.numpy().tolist(), [name for _, name in expected]
    np.testing.assert_array_equal(grams.texts, [text for text, _ in expected])
    assert len(set(keys)) == len(set(names)) == len(set(zip(keys, names, strict=True)))


@pytest.mark.parametrize(
    ("texts", "tokens", "characters", "plan"),
    [
        (25_000, 6_500_000, 26_000_000, GramPlan(3, spelling=False)),
        (1_000, 260_000, 1_000_000, GramPlan(3, spelling=True)),
        (100_000, 1_200_000, 5_000_000, GramPlan(3, spelling=True)),
        (150_000, 4_100_000, 4_200_000, GramPlan(4, spelling=False)),
    ],
    ids=["many pages", "few pages", "one-liners", "Korean"],
)
def test_the_plan_follows_from_the_data(texts, tokens, characters, plan):
    assert GramPlan.for_data(texts, tokens, characters) == plan
