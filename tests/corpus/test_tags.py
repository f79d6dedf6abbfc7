"""Tags are recognised in each shape, counted by `check`, and never trained on as classes."""

import json
from itertools import permutations

import pytest

from reviewflow.corpus.check import check
from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.errors import DataError, TaggedDataError
from reviewflow.tasks.tags import joined
from tests.corpus.files import as_csv, as_jsonl, as_parquet, put, read

NAMES = ["late", "neg", "pos"]
TAGGED = [["pos", "late"], ["neg"], ["pos"], ["neg"]] * 10
PLAIN = [[name] for name in NAMES] * 10


def labelled(cells):
    return [(f"the kettle of order {n}", cell) for n, cell in enumerate(cells)]


def in_cells(show, write=as_csv):
    return lambda tags: write(labelled(map(show, tags)))


def flags(tags, on=1, off=0):
    return [on if name in tags else off for name in NAMES]


def in_columns(on, off):
    def write(tags):
        rows = [(text, *flags(own, on, off)) for text, own in labelled(tags)]
        return as_csv(rows, ["text", *NAMES])

    return write


def as_cats(tags):
    cats = [dict(zip(NAMES, flags(own, 1.0, 0.0), strict=True)) for own in tags]
    return as_jsonl(labelled(cats), ["text", "cats"])


def as_fasttext(between):
    return lambda tags: "".join(
        f"__label__{f'{between}__label__'.join(own)} {text}\n" for text, own in labelled(tags)
    )


def as_choices(tags):
    return tags[0] if len(tags) == 1 else {"choices": tags}


SHAPES = {
    "lists.jsonl": in_cells(list, as_jsonl),
    "lists.parquet": in_cells(list, as_parquet),
    "bars.csv": in_cells("|".join),
    "commas.csv": in_cells(",".join),
    "doccano.csv": in_cells("#".join),
    "semicolons.jsonl": in_cells(";".join, as_jsonl),
    "python.csv": in_cells(repr),
    "json.csv": in_cells(json.dumps),
    "numpy.csv": in_cells(lambda tags: repr(tags).replace(",", "")),
    "choices.jsonl": in_cells(as_choices, as_jsonl),
    "choices.csv": in_cells(lambda tags: json.dumps(as_choices(tags)).strip('"')),
    "fasttext.txt": as_fasttext(" "),
    "fasttext-commas.txt": as_fasttext(","),
    "ones.csv": in_columns(1, 0),
    "booleans.csv": in_columns(True, False),
    "exponents.csv": in_columns("1E+00", "0.00"),
    "crosses.csv": in_columns("x", ""),
    "cats.jsonl": as_cats,
    "cats-pairs.json": lambda tags: json.dumps(
        [[text, {"cats": dict.fromkeys(own, True)}] for text, own in labelled(tags)]
    ),
    "tuples.csv": in_cells(lambda tags: repr(tuple(tags))),
    "sets.csv": in_cells(lambda tags: repr(set(tags))),
}


@pytest.mark.parametrize("name", SHAPES)
def test_tags_are_counted_and_read(tmp_path, name):
    path = put(tmp_path / name, SHAPES[name](TAGGED))
    result = check([path])
    assert (result.kind, result.labels) == ("multiple", {"late": 10, "neg": 20, "pos": 20})
    assert (result.rows_by_tag_count, result.trainable) == ({1: 30, 2: 10}, True)
    with pytest.raises(TaggedDataError, match=r"labels\.kind=multiple"):
        read(path)
    corpus = read_corpus([path], DataSettings(), LabelSettings(kind="multiple"))
    labels = [label for batch in corpus.batches() for label in batch["label"].to_pylist()]
    assert labels == list(map(joined, TAGGED))


@pytest.mark.parametrize("name", SHAPES)
def test_exactly_one_each_is_plain_classes(tmp_path, name):
    path = put(tmp_path / name, SHAPES[name](PLAIN))
    assert read(path)[0] == labelled(NAMES * 10)


@pytest.mark.parametrize(
    "name", ["lists.jsonl", "bars.csv", "ones.csv", "python.csv", "tuples.csv", "sets.csv"]
)
def test_a_row_may_have_no_tag(tmp_path, name):
    result = check([put(tmp_path / name, SHAPES[name](TAGGED + [[]] * 10))])
    assert result.rows_by_tag_count == {0: 10, 1: 30, 2: 10}


@pytest.mark.parametrize("name", ["lists.jsonl", "bars.csv"])
def test_the_first_tagged_row_can_come_late(tmp_path, name):
    result = check([put(tmp_path / name, SHAPES[name](PLAIN * 40 + TAGGED * 10))])
    assert result.rows_by_tag_count == {1: 1500, 2: 100}


def test_more_combinations_than_the_limit_on_classes(tmp_path):
    cells = [f"t{a}|t{b}" for a in range(60) for b in range(60) if a != b]
    assert len(check([put(tmp_path / "a.csv", as_csv(labelled(cells)))]).labels) == 60


def test_a_stray_value_among_the_ones_costs_one_row(tmp_path):
    rows = [(text, *flags(own), "checked") for text, own in labelled(PLAIN)]
    content = as_csv([*rows, ("Last", "n/a", 0, 1, "checked")], ["text", *NAMES, "remarks"])
    found, summary = read(put(tmp_path / "a.csv", content))
    assert (found, summary.skips[0].row) == (labelled(NAMES * 10), 32)


def test_one_hot_vectors_go_by_place(tmp_path):
    path = put(tmp_path / "a.jsonl", as_jsonl(labelled(map(flags, PLAIN))))
    assert read(path)[0] == labelled("012" * 10)
    put(path, as_jsonl(labelled(map(flags, TAGGED))))
    assert check([path]).labels == {"0": 10, "1": 20, "2": 20}


def test_a_column_of_ones_is_not_mixed_with_another_sort(tmp_path):
    rows = [(text, *flags(own), own[0]) for text, own in labelled(TAGGED)]
    path = put(tmp_path / "a.csv", as_csv(rows, ["text", *NAMES, "mood"]))
    with pytest.raises(DataError, match="'mood' holds other values"):
        check([path], data=DataSettings(label=["late", "mood"]))


def test_every_repeated_label_counts(tmp_path):
    path = put(tmp_path / "a.csv", SHAPES["ones.csv"](TAGGED))
    result = check([path], data=DataSettings(label=["late", "pos"]))
    assert (result.label_column, result.labels) == ("late + pos", {"late": 10, "pos": 20})
    assert read(path, label=["neg", "pos"])[1].labels == {"neg": 20, "pos": 20}
    assert read(path, label="neg + pos")[1].labels == {"neg": 20, "pos": 20}
    assert read(path, label=["late"])[1].labels == {"0": 30, "1": 10}


@pytest.mark.parametrize(
    "classes",
    [
        ["Books", "Food, Drink & Tobacco", "Toys"],
        ["Yes, always", "Yes, at times", "No"],
        ["C", "C#", "F#"],
        ["Home|Garden", "Home|Kitchen", "Toys|Games"],
        ["3,5", "4,5", "2,0"],
        ["[spam]", "(0, 5]", "(5, 9]"],
    ],
)
def test_a_class_with_a_separator_in_its_name_stays_whole(tmp_path, classes):
    rows = labelled(classes * 10)
    assert read(put(tmp_path / "a.csv", as_csv(rows)))[0] == rows


@pytest.mark.parametrize("classes", [["Toys", "Toys, Games", "Books"], ["4", "4,5", "3"]])
def test_a_doubt_names_both_readings(tmp_path, classes):
    path = put(tmp_path / "a.csv", as_csv(labelled(classes * 10)))
    with pytest.raises(DataError, match=r"labels\.kind=single.*labels\.kind=multiple"):
        check([path])
    assert set(check([path], labels=LabelSettings(kind="single")).labels) == set(classes)
    assert check([path], labels=LabelSettings(kind="multiple")).rows_by_tag_count == {1: 20, 2: 10}


@pytest.mark.parametrize("separator", " /")
def test_many_labels_made_of_other_labels_are_a_doubt(tmp_path, separator):
    cells = [*NAMES, *map(separator.join, permutations(NAMES, 2))] * 5
    path = put(tmp_path / "a.csv", as_csv(labelled(cells)))
    with pytest.raises(DataError, match="cannot tell whether"):
        read(path)
    assert list(check([path], labels=LabelSettings(kind="multiple")).labels) == NAMES


def test_a_map_can_leave_one_tag_a_text(tmp_path):
    path = put(tmp_path / "a.csv", in_cells("/".join)(TAGGED))
    result = check([path], labels=LabelSettings(separator="/", map={"late": ""}))
    assert (result.kind, result.labels) == ("single", {"neg": 20, "pos": 20})


@pytest.mark.parametrize("rest", ["__label__neg,I regret it\n", "__label__pos It works\n" * 5])
def test_a_fasttext_mark_glued_to_the_text_is_asked_about(tmp_path, rest):
    path = put(tmp_path / "a.txt", "__label__pos,The kettle works\n" + rest)
    with pytest.raises(DataError, match="row 1: there is no space after the label"):
        read(path)
