import pytest

from reviewflow.corpus.strays import require_classes, stray_labels
from reviewflow.errors import DataError

USUAL = {"negative": 480, "positive": 500}


@pytest.mark.parametrize(
    ("name", "rows", "twin"),
    [
        ("postive", 1, "positive"),
        ("postive", 30, "positive"),
        ("positvie", 7, "positive"),
        ("negatives", 12, "negative"),
        ("positive.", 200, "positive"),
        ("'negative'", 20, "negative"),
        ("???", 1, None),
        ("see notes", 4, None),
    ],
)
def test_a_slip_is_found(name, rows, twin):
    assert stray_labels(USUAL | {name: rows}) == {name: twin}


@pytest.mark.parametrize(
    "counts",
    [
        USUAL | {"neutral": 5},
        {"relevant": 950, "irrelevant": 50},
        {"typical": 950, "atypical": 50},
        {"-1": 500, "1": 20, "1.5": 20, "15": 300},
        {"C": 500, "C#": 20, "C++": 20},
        {"level1": 500, "level2": 20},
        {"Iran": 500, "Iraq": 20},
        {"horse": 300, "house": 200},
        dict.fromkeys("abcdef", 3),
    ],
)
def test_real_classes_stay(counts):
    assert stray_labels(counts) == {}


def test_the_served_spelling_wins_and_a_mapped_label_is_meant():
    counts = {"negative": 480, "positive": 5, "positive.": 500, "odd": 1}
    assert stray_labels(counts, sure=["positive", "odd"]) == {"positive.": "positive"}


def test_a_stray_does_not_count_as_a_second_class():
    with pytest.raises(DataError, match=r"'postive' .* looks like 'positive'.* two classes"):
        require_classes({"positive": 100, "postive": 1}, [])
