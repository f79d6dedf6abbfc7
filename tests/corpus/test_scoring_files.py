"""Reading rows to score, and writing them out."""

import csv
import datetime
import json
import re

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewflow.corpus.scoring import read_for_scoring
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.writer import table_writer
from reviewflow.errors import DataError, InputError
from tests.corpus.files import ROWS, as_csv, put, read, records

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "{=1+1}", "<r><t>x</t></r>"]


def scored(path):
    batches = list(read_for_scoring(path, DataSettings()))
    table = pa.Table.from_batches([batch for batch, _ in batches])
    return table.to_pylist(), [text for _, texts in batches for text in texts.to_pylist()]


def write(path, rows):
    with table_writer(path) as append:
        for half in (rows[:1], rows[1:]):
            append(pa.RecordBatch.from_pylist(half))
    return path


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "Good film\n\nBad, really\n\n", ["Good film", "", "Bad, really"]),
        ("a.csv", 'text\nGood\n""\n"Bad, really"\n', ["Good", "", "Bad, really"]),
        ("a.csv", "text\nGood\n\nBad\n\nFine\n\n", ["Good", "", "Bad", "", "Fine"]),
        ("a.csv", "text\r\r\nGood\r\r\nBad\r\r\n", ["Good", "Bad"]),
        ("a.csv", "id,text\n1,Good\n,\n\n3,Bad\n,\n", ["Good", "", "Bad"]),
        ("a.jsonl", '{"text": "Good"}\n{}\n{"text": "Bad"}\n', ["Good", "", "Bad"]),
        ("a.csv", "id,review\n1,Good\n2,\n", ["Good", ""]),
        ("a.jsonl", '{"text": "Good"}\n{"id": 2}\n', ["Good", ""]),
        ("a.json", '["Good", ""]', ["Good", ""]),
    ],
)
def test_every_row_has_a_text(tmp_path, name, content, texts):
    assert scored(put(tmp_path / name, content))[1] == texts


def test_own_columns_keep_their_values_even_if_they_come_late(tmp_path):
    rows = [{"id": 2**60 + n, "text": "Fine", "x": 1} for n in range(5000)]
    rows.append({"id": 1, "text": "Last", "x": "one", "late": 0.5})
    found, _ = scored(put(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows))))
    assert found[0] == {"id": 2**60, "text": "Fine", "x": "1", "late": None}
    assert found[-1] == rows[-1]


def test_parquet_types_survive(tmp_path):
    rows = [{"text": "Fine", "tags": ["a"], "at": datetime.datetime(2024, 1, 2, 3), "raw": b"\xff"}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert scored(tmp_path / "a.parquet")[0] == rows
    for name in ("out.csv", "out.jsonl"):
        assert scored(write(tmp_path / name, rows * 2))[0][0]["at"] == "2024-01-02 03:00:00"


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl", "xlsx"])
def test_columns_that_python_cannot_hold_are_carried_along(tmp_path, suffix):
    table = pa.table(
        {
            "id": pa.ExtensionArray.from_storage(pa.uuid(), pa.array([bytes(16)], pa.binary(16))),
            "text": ["Fine"],
            "label": ["pos"],
            "until": pa.array([253_402_300_800_000], pa.timestamp("ms")),
            "days": pa.array([[10**8]], pa.list_(pa.date32())),
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet")[0] == [("Fine", "pos")]
    with table_writer(tmp_path / f"out.{suffix}") as append:
        append(next(read_for_scoring(tmp_path / "a.parquet", DataSettings()))[0])
    assert read(tmp_path / f"out.{suffix}", columns=["id", "until"])[0] == [
        ("Fine", "pos", "00000000-0000-0000-0000-000000000000", "10000-01-01T00:00:00.000")
    ]


def test_dates_stay_dates_in_a_sheet(tmp_path):
    moments = [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4, 5)]
    rows = [{"text": "Fine", "at": at, "day": at.date(), "old": at.replace(1850)} for at in moments]
    again = write(tmp_path / "b.xlsx", scored(write(tmp_path / "a.xlsx", rows))[0])
    assert list(openpyxl.load_workbook(again).active.values)[1:] == [
        ("Fine", moments[0], moments[0], "1850-01-02"),
        ("Fine", moments[1], moments[0], "1850-01-02 03:04:05"),
    ]


def test_json_has_no_nan_and_keeps_lists(tmp_path):
    rows = [{"text": "Fine", "v": [1.5, float("nan")], "tags": ["a", "b"]}] * 2
    path = write(tmp_path / "a.json", rows)
    assert json.loads(path.read_text())[0]["v"] == [1.5, None]
    assert scored(path)[0][0]["tags"] == ["a", "b"]


@pytest.mark.parametrize(("last", "start"), [("café", b"\xef\xbb\xbftext"), ("cafe", b"text")])
def test_csv_tells_excel_when_it_is_not_ascii(tmp_path, last, start):
    path = write(tmp_path / "a.csv", [{"text": "plain"}, {"text": last}])
    assert path.read_bytes().startswith(start)


def test_a_bad_row_is_an_error_before_any_is_scored(tmp_path):
    path = put(tmp_path / "a.csv", as_csv(ROWS * 1000) + "one, two,pos\n")
    with pytest.raises(DataError, match="row 6002: more fields"):
        next(read_for_scoring(path, DataSettings()))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "json", "parquet", "XLSX"])
def test_what_is_written_reads_back(tmp_path, suffix):
    rows = [*ROWS, ("a\r\nb\x1b\u2028 _x000D_ <&> ", "-1"), ("", "01")]
    assert read(write(tmp_path / f"a.{suffix}", records(rows)))[0] == rows


def test_csv_cells_are_not_formulas(tmp_path):
    path = write(tmp_path / "a.csv", [{"=name": text} for text in [*FORMULAS[:6], "-1", "a=b"]])
    with path.open(newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=name", "'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "'\t'=1", "' =1", "-1", "a=b"]


RISKY = st.lists(st.text("=+-@'\" ;,\t\r\n1a", max_size=8), min_size=2, max_size=5)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@settings(max_examples=80)
@given(texts=RISKY)
@example(texts=["good;=1+1;", "'=1", "-1", "'-1", "a\n- b"])
def test_scored_texts_come_back_exactly_and_never_run(tmp_path_factory, suffix, texts):
    rows = [{"id": "a", "text": text, "predicted_label": "pos"} for text in texts]
    path = write(tmp_path_factory.getbasetemp() / f"scored.{suffix}", rows)
    assert scored(path)[1] == texts
    for separator in "" if suffix == "xlsx" else ",;\t":
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        formulas = [cell for cell in cells if re.match(r" *[=+\-@]", cell)]
        assert [cell for cell in formulas if not re.fullmatch(r"[+-]1+(,1*)?", cell)] == []


def test_sheet_cells_are_not_formulas(tmp_path):
    path = write(tmp_path / "a.xlsx", [{"=name": text} for text in FORMULAS])
    cells = [(cell.data_type, cell.value) for (cell,) in openpyxl.load_workbook(path).active]
    assert cells == [("s", text) for text in ["=name", *FORMULAS]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = put(tmp_path / "a.xlsx", "old")
    with pytest.raises(InputError, match="Row 3 does not fit"):
        write(path, [{"text": "short"}, {"text": "a" * 40_000}])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("name", ["a.doc", "a.xlsx.gz", "file/a.csv"])
def test_a_bad_output_name_fails_before_any_work(tmp_path, name):
    put(tmp_path / "file", "")
    with pytest.raises(InputError, match="Cannot"), table_writer(tmp_path / name):
        pytest.fail("reached the block")
