"""However the same rows were saved, they are read the same."""

import bz2
import csv
import gzip
import json
import lzma

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewflow.corpus.check import check
from tests.corpus.files import (
    FORMATS,
    HEADER,
    ROWS,
    as_csv,
    as_jsonl,
    as_parquet,
    as_tar,
    as_tfrecord,
    as_xlsx,
    put,
    read,
    records,
)

CLEAN = as_csv(ROWS, lineterminator="\n")
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
RAW_TSV = "".join(f"{text}\t{label}\n" for text, label in [HEADER, *ROWS])
NUMBERED = [(number, *row) for number, row in enumerate(ROWS, 1)]

RESAVED = {name: write(ROWS) for name, write in FORMATS.items()} | {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "utf16-no-bom.csv": CLEAN.encode("utf-16-le"),
    "windows.csv": as_csv(ROWS).encode("cp1252"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "doubled-cr.csv": CLEAN.replace("\n", "\r\r\n"),
    "no-last-newline.CSV": CLEAN.rstrip(),
    "bars.csv": as_csv(ROWS, delimiter="|"),
    "all-quoted.csv": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "backslashes.csv": as_csv(ROWS, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "single-quotes.csv": as_csv(ROWS, quotechar="'"),
    "all-single-quoted.csv": as_csv(ROWS, quotechar="'", quoting=csv.QUOTE_ALL),
    "spaced.csv": "".join(f"{label}, {as_csv([[text]], None)}" for text, label in [HEADER, *ROWS]),
    "raw.tsv": RAW_TSV,
    "no-suffix": RAW_TSV,
    "tabs-called.csv": RAW_TSV,
    "title.csv": "Reviews\n\n" + CLEAN,
    "padded-title.csv": '"Reviews, by date",\n,\n' + CLEAN,
    "details.csv": "# Source: a shop\nTitle,My export\n" + CLEAN,
    "excel-hint.csv": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "empty-rows.csv": CLEAN.replace("neg\n", "neg\n\n,\n  \n") + ",\n" * 50,
    "header-case.csv": as_csv(ROWS, (" Text ", "LABEL")),
    "trailing-comma.csv": CLEAN.replace("\n", ",\n"),
    "trailing-comma-in-rows.csv": "text,label\n" + as_csv([(*row, "") for row in ROWS], None),
    "pandas-index.csv": as_csv(NUMBERED, ("", *HEADER)),
    "r-row-names.csv": as_csv(NUMBERED),
    "label-spellings.csv": CLEAN.replace("pos\n", " POS \n", 1),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.csv.xz": lzma.compress(CLEAN.encode()),
    "gzip-called.csv": gzip.compress(CLEAN.encode()),
    "a.tar.gz": as_tar({"README": "About", "data/a.csv": CLEAN, "data/._a.csv": "\0"}),
    "lines-called.json": as_jsonl(ROWS),
    "array-called.jsonl": json.dumps(records(ROWS)),
    "bom-crlf.jsonl": as_jsonl(ROWS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf16.json": json.dumps(records(ROWS), ensure_ascii=False).encode("utf-16"),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in records(ROWS)),
    "wrapped.json": json.dumps({"version": 1, "tags": ["a"], "data": records(ROWS)}),
    "lists.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "pandas-columns.json": json.dumps(
        {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))}
    ),
    "pandas-index.json": json.dumps(dict(enumerate(records(ROWS)))),
    "pandas-split.json": json.dumps({"columns": HEADER, "index": [0], "data": ROWS}),
    "rows.json": json.dumps([HEADER, *ROWS]),
    "a.parquet.gz": gzip.compress(as_parquet(ROWS)),
    "data_tfrecord-00000-of-00001.gz": gzip.compress(as_tfrecord(ROWS)),
    "offset.xlsx": as_xlsx({"S": [["Reviews"], [], HEADER, *ROWS[:2], [], *ROWS[2:]]}, 2, 1),
    "notes-first.xlsx": as_xlsx({"Notes": [["Made last May"]], "Empty": [], "D": [HEADER, *ROWS]}),
    "fasttext.txt": "".join(f"__label__{label} {text}\r\n" for text, label in ROWS),
    "fasttext-nbsp.txt": "".join(f"__label__{label}\xa0{text}\n" for text, label in ROWS),
    "fasttext-last.train": "".join(f"{text}\t__label__{label}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", RESAVED)
def test_same_rows_and_same_check(tmp_path, name):
    path = put(tmp_path / name, RESAVED[name])
    assert read(path)[0] == ROWS
    clean = put(tmp_path / "clean.csv", CLEAN)
    assert check([path]).model_dump_json() == check([clean]).model_dump_json()


@pytest.mark.parametrize(
    ("encoding", "good", "bad"),
    [
        ("cp1251", "Очень хороший фильм, всем советую", "Плохой и скучный сюжет"),
        ("cp932", "とても良い映画でした", "つまらない話だった"),
        ("cp949", "음악이 주가 된 최고의 영화", "지루하고 재미없는 이야기"),
        ("gbk", "这部电影非常好看", "太无聊了，浪费时间"),
    ],
)
def test_code_pages_are_read_and_reported(tmp_path, encoding, good, bad):
    rows = [(good, "1"), (bad, "0")] * 3
    found, summary = read(put(tmp_path / "a.csv", as_csv(rows).encode(encoding)))
    assert found == rows
    assert "data.encoding" in summary.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_can_come_late(tmp_path, encoding):
    rows = [("plain words and nothing else " * 10, "neg")] * 1000 + ROWS
    assert read(put(tmp_path / "a.csv", as_csv(rows).encode(encoding)))[0] == rows


@pytest.mark.parametrize("text", ["at the café", "这个水壶很好用", "최고의 영화", "Очень хороший"])
@pytest.mark.parametrize("position", [0, 3, 6])
def test_a_damaged_byte_costs_one_row(tmp_path, text, position):
    rows = [(text, "pos"), (text, "neg")] * 3
    damaged = text.encode()[:-1] + b",pos\r\n"
    content = as_csv(rows[:position]).encode() + damaged + as_csv(rows[position:], None).encode()
    found, summary = read(put(tmp_path / "a.csv", content))
    assert (found, [skip.row for skip in summary.skips]) == (rows, [position + 2])


def test_the_encoding_can_be_set(tmp_path):
    assert read(put(tmp_path / "a.csv", CLEAN.encode("mac-roman")), encoding="mac-roman")[0] == ROWS


AWKWARD = st.sampled_from(
    [*'",;|\t\r\n \\\x00\x1b\x85\u2028\ufeff=', "\r\n", '""', "_x000D_", "NA"]
)
ANY_TEXT = st.lists(AWKWARD | st.text(max_size=5), max_size=6).map("".join)
ANY_ROWS = st.lists(st.tuples(ANY_TEXT, st.sampled_from(["pos", "01", "NA", "좋음"])), max_size=8)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=60)
@given(rows=ANY_ROWS)
@example(rows=[("\t\r\n", "01")])
def test_any_unicode_round_trips(tmp_path_factory, name, rows):
    rows = [*rows, *ROWS[:2]]
    assert read(put(tmp_path_factory.getbasetemp() / name, FORMATS[name](rows)))[0] == rows


ONE_LINE = ANY_TEXT.map(lambda text: "a" + text.translate({10: " ", 13: " "}) + "é")


@settings(max_examples=40)
@given(texts=st.lists(ONE_LINE, min_size=2, max_size=4))
def test_any_line_round_trips_through_formats_without_quoting(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("lines")
    texts = [*TEXTS, *texts]
    rows = [(text, label) for label in ("neg", "pos") for text in texts]
    put(folder / "fasttext.txt", "".join(f"__label__{label} {text}\n" for text, label in rows))
    for number, (text, label) in enumerate(rows):
        put(folder / "folders" / label / f"{number:02}.txt", text)
        put(folder / "files" / f"{label}.txt", "\n".join(texts))
    for source in ("fasttext.txt", "folders", "files"):
        assert read(folder / source)[0] == rows
