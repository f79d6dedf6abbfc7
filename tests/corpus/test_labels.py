import pytest

from reviewflow.corpus.labels import rare_classes, require_trainable, unify_labels
from reviewflow.errors import DataError
from tests.corpus.files import FORMATS, as_csv, put, read


def labelled(labels):
    return [(f"some text number {n}", label) for n, label in enumerate(labels)]


@pytest.mark.parametrize("name", FORMATS)
def test_labels_are_kept_as_written(tmp_path, name):
    rows = labelled(["01", "1", "NA", "None", "null", "nan", "1.10", "1.1", "-1", "True", "1e3"])
    assert read(put(tmp_path / name, FORMATS[name](rows)))[0] == rows


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
def test_whole_numbers_lose_their_point(tmp_path, name):
    _, summary = read(put(tmp_path / name, FORMATS[name](labelled([1, 1.0, 0.0, 2.5]))))
    assert summary.labels == {"0": 1, "1": 2, "2.5": 1}


def test_spellings_are_one_class_and_reported(tmp_path):
    rows = labelled(["POS", "pos", " pos", "é", "e\u0301", "5E+00", "5"])
    found, summary = read(put(tmp_path / "a.csv", as_csv(rows)))
    assert [label for _, label in found] == ["pos"] * 3 + ["é"] * 2 + ["5"] * 2
    assert "The labels ' pos', 'POS', 'pos' are taken as one class, 'pos'." in summary.notes


def test_a_class_keeps_its_name_across_files(tmp_path):
    put(tmp_path / "a.csv", as_csv(labelled(["Pos", "Neg"])))
    put(tmp_path / "b.csv", as_csv(labelled(["pos", "pos", "NEG"])))
    assert read(tmp_path)[1].labels == {"Neg": 2, "Pos": 3}


def test_known_spellings_win():
    assert unify_labels({"POS": 9, "pos": 1, "1.0": 1, "New": 1}, known=["Pos", "1"]) == {
        "POS": "Pos", "pos": "Pos", "1.0": "1", "New": "New",
    }  # fmt: skip


def test_stars_are_mapped_and_dropping_never_stops_the_read(tmp_path):
    path = put(tmp_path / "a.csv", as_csv(labelled([1, 2.0, 3, 3, 3, 4, 5, 6])))
    stars = {"1": "negative", "2": "negative", "3": None, "4": "positive", "5": "positive"}
    _, summary = read(path, label_map=stars)
    assert summary.labels == {"6": 1, "negative": 2, "positive": 2}
    assert [(s.reason, s.count, s.row) for s in summary.skips] == [("dropped by labels.map", 3, 4)]
    assert summary.notes == ["labels.map does not mention '6': kept as written."]


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"pos": 50, "neg": 0}, "at least two classes"),
        ({"pos": 8, "neg": 7}, "Too few rows: 15"),
        ({}, "Too few rows: 0"),
        (dict.fromkeys(map(str, range(30)), 1), "30 classes in 30 rows"),
        (dict.fromkeys(map(str, range(2001)), 9), "limit of 2,000 classes"),
    ],
)
def test_what_cannot_train(counts, message):
    with pytest.raises(DataError, match=message):
        require_trainable(counts)


def test_a_rare_class_is_named_and_can_train():
    counts = {"a": 8, "b": 7, "c": 1}
    require_trainable(counts)
    assert rare_classes(counts) == ["c", "b"]
