import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reviewflow.corpus.copies import originals
from reviewflow.corpus.near_copies import as_column, from_column, sketches
from tests.reviews import reviews

SENTENCES = [row for row in reviews(600, source="rotten_tomatoes") if len(row[0]) > 70][:300]


def sets_among(rows):
    texts, labels = zip(*rows, strict=True)
    classes = np.unique(labels, return_inverse=True)[1]
    return originals(np.arange(len(rows)), sketches(texts), classes)


@given(st.lists(st.text(max_size=40), max_size=8))
def test_a_sketch_depends_on_its_text_alone_and_survives_arrow(texts):
    together = sketches(texts)
    assert [row.tobytes() for row in together] == [sketches([text]).tobytes() for text in texts]
    assert from_column(as_column(together)[1:]).tolist() == together[1:].tolist()


def test_different_reviews_are_not_near_copies():
    rows = list(dict(reviews(1000) + reviews(2000, source="rotten_tomatoes")).items())
    assert len(set(sets_among(rows))) >= len(rows) - 3


def test_a_number_a_name_or_a_typo_makes_no_new_text():
    names = random.Random(0).choices(["north desk", "help team", "store", "night shift"], k=300)
    for change, least in (
        (lambda text, n: f"{text} (ticket {n})", 0.99),
        (lambda text, n: f"{text} - {names[n]}", 0.95),
        (lambda text, n: text[:30] + text[31:], 0.95),
    ):
        copies = [(change(text, n), label) for n, (text, label) in enumerate(SENTENCES)]
        found = sets_among(SENTENCES + copies)
        assert np.mean(found[300:] == found[:300]) >= least


def test_a_footer_under_every_text_does_not_make_them_alike():
    footer = reviews(1)[0][0][:400]
    rows = [(f"{text}\n{footer}", label) for text, label in SENTENCES]
    assert len(set(sets_among(rows))) >= 0.9 * len(rows)


def test_a_script_without_spaces():
    text = "这家酒店的位置非常好，房间干净整洁，服务员态度热情，早餐种类也很丰富"
    other = "送餐速度太慢了，等了两个小时，饭菜都凉了，再也不会在这家店点了"
    assert sets_among([(text, "a"), (other, "a"), (text + "，推荐", "a")]).tolist() == [0, 1, 0]
