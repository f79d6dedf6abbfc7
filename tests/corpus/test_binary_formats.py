"""Keras's .npz, TFRecord and workbooks."""

import json
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.corpus.discovery.sources import is_one_dataset
from reviewflow.errors import DataError
from tests.corpus.files import FORMATS, HEADER, ROWS, as_tar, as_xlsx, framed, put, read, records

INDEX = {"the": 1, "film": 2, "good": 3, "bad": 4}
DECODED = [("the good film", "1"), ("bad film", "0")]


def ragged(*rows):
    array = np.empty(len(rows), dtype=object)
    for index, row in enumerate(rows):
        array[index] = row
    return array


def npz(folder, index=INDEX, **arrays):
    put(folder / "set_word_index.json", json.dumps(index))
    np.savez_compressed(folder / "set.npz", **arrays)
    return folder / "set.npz"


@pytest.mark.parametrize(
    "x",
    [
        ragged([1, 3, 2], [4, 2]),
        ragged(np.array([1, 3, 2]), [np.int32(4), np.int32(2)]),
        np.array([[1, 3, 2], [0, 4, 2]]),
        np.array([[1, 3, 2], [0, 4, 2]], dtype=object),
        ragged([1, 4, 6, 5], [1, 7, 2, 5]),
    ],
    ids=["lists", "arrays", "padded", "square", "from load_data"],
)
def test_word_ids_are_decoded(tmp_path, x):
    assert read(npz(tmp_path, x=x, y=[1, 0]))[0] == DECODED


@settings(max_examples=20)
@given(words=st.lists(st.text(min_size=1), min_size=3, max_size=6, unique=True))
def test_any_words_round_trip(tmp_path_factory, words):
    index = {word: rank for rank, word in enumerate(words, 1)}
    path = npz(tmp_path_factory.getbasetemp(), index, x=ragged(list(index.values())), y=[0])
    assert read(path)[0] == [(" ".join(words), "0")]


def test_npz_parts_and_a_word_index_elsewhere(tmp_path):
    path = npz(tmp_path, x_train=ragged([1, 3, 2]), y_train=[1], x_test=ragged([4, 2]), y_test=[0])
    index = (tmp_path / "set_word_index.json").rename(tmp_path / "words.json")
    with pytest.raises(DataError, match=r"data\.word_index"):
        read(path)
    assert read(path, word_index=index)[0] == DECODED[:1]
    assert read(path, word_index=index, part="test")[0] == DECODED[1:]


def test_the_wrong_word_index(tmp_path):
    with pytest.raises(DataError, match="not in the word index"):
        read(npz(tmp_path, x=ragged([9, 3], [8]), y=[1, 0]))


def test_an_npz_cannot_run_code(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(DataError, match="could run code"):
        read(npz(tmp_path, x=ragged(Touches()), y=[1]))
    assert not (tmp_path / "ran").exists()


# As tf.io.TFRecordWriter wrote {"text": "café", "label": 1, "weight": 0.1}.
FROM_TENSORFLOW = (
    "39000000000000008b0737f10a370a110a047465787412090a070a05636166c3a90a0e0a056c6162"
    "656c12051a030a01010a120a06776569676874120812060a04cdcccc3dbbc26281"
)


def test_a_record_that_tensorflow_wrote(tmp_path):
    path = put(tmp_path / "a.tfrecord", bytes.fromhex(FROM_TENSORFLOW))
    assert read(path, columns=["weight"])[0] == [("café", "1", "0.1")]


def test_a_record_that_is_no_example_is_a_skip(tmp_path):
    rows, summary = read(put(tmp_path / "a", FORMATS["a.tfrecord"](ROWS) + framed(b"\xff\xff")))
    assert (rows, summary.skips[0].reason) == (ROWS, "not a tf.Example")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.xlsx", "a.tfrecord", "a.tgz"])
@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_file_cut_short(tmp_path, name, share):
    whole = FORMATS[name](ROWS) if name in FORMATS else as_tar({"a.csv": FORMATS["a.csv"](ROWS)})
    with pytest.raises(DataError, match="damaged or cut short"):
        read(put(tmp_path / name, whole[: int(len(whole) * share)]))


def test_broken_headers(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", b"\x93NUMPY\x01\x00\x05\x00{'a':")
    with pytest.raises(DataError, match="refused the array 'x'"):
        read(tmp_path / "a.npz")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "text")
        archive.infolist()[0].extract_version = 200
    with pytest.raises(DataError, match="damaged"):
        read(tmp_path / "a.zip")


def test_two_sheets_of_data_need_a_choice(tmp_path):
    sheets = {"May": [HEADER, *ROWS[:2]], "June": [HEADER, *ROWS[2:]]}
    path = put(tmp_path / "a.xlsx", as_xlsx(sheets))
    with pytest.raises(DataError, match=r"data\.sheet=NAME with one of 'May', 'June'"):
        read(path)
    assert read(path, sheet="june")[0] == ROWS[2:]


def test_a_formatted_blank_cell_far_away_does_not_count(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        workbook.active.append(row)
    workbook.active["XFD1048576"].number_format = "0.00"
    workbook.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx")[0] == ROWS


@pytest.mark.parametrize("row", [("#NAME?", "pos"), ("Fine", "#N/A"), ("=A2", "pos")])
def test_an_error_cell_is_a_skip_and_not_an_empty_text(tmp_path, row):
    workbook = openpyxl.Workbook()
    for cells in [HEADER, *ROWS, row]:
        workbook.active.append([None, *cells])
    workbook.save(tmp_path / "a.xlsx")
    rows, summary = read(tmp_path / "a.xlsx")
    assert (rows, summary.skips[0].row) == (ROWS, 8)
    assert "spreadsheet error" in summary.skips[0].reason


@pytest.mark.parametrize("by", [["stars"], ["shop", "stars"], ["stars", "shop"]])
def test_hive_partitions_are_columns(tmp_path, by):
    rows = [(f"review number {n}", n % 3 + 1, "a/b c", n % 2 == 0) for n in range(90)]
    table = pa.Table.from_pylist(records(rows, ["text", "stars", "shop", "verified"]))
    pq.write_to_dataset(table, tmp_path, by)
    for marker in ("_committed_123", "_started_123", "_SUCCESS"):
        put(tmp_path / marker, '{"added": [], "removed": []}')
    found, _ = read(tmp_path, columns=["shop"])
    assert sorted(found) == sorted((text, str(stars), shop) for text, stars, shop, _ in rows)
    assert is_one_dataset(tmp_path)


def test_partitions_by_date_are_spans(tmp_path):
    for day in ("2024-01-01", "2024-01-02"):
        put(tmp_path / f"dt={day}" / "part-0.parquet", FORMATS["a.parquet"](ROWS))
    assert not is_one_dataset(tmp_path)
    assert read(tmp_path / "dt=2024-01-02", columns=["dt"])[0][0] == (*ROWS[0], "2024-01-02")
