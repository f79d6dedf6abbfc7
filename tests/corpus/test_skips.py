"""No row is lost or merged in silence."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.errors import DataError
from tests.corpus.files import ROWS, as_csv, as_jsonl, as_xlsx, put, read

MANY = [(f"review number {n} is here", ("neg", "pos")[n % 2]) for n in range(100)]


def joined(rows, separator="\t"):
    return "".join(separator.join(row) + "\n" for row in [("text", "label"), *rows])


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "plain", "plain too"],
        ['a 5" disk', '"opens here', "in between", 'closes here"'],
        ['"opens here', 'closes here"', '"Jaws" is still great'],
        ['"Jaws" is still great', 'a 5" disk', '"'],
    ],
)
def test_stray_quotes_stay_in_their_own_rows(tmp_path, texts, separator):
    rows = [*MANY[:6], *((text, "pos") for text in texts), *MANY[6:12]]
    assert read(put(tmp_path / "a.csv", joined(rows, separator)))[0] == rows


@pytest.mark.parametrize(("separator", "between"), [("\t", 0), ("\t", 1), (",", 30)])
def test_two_stray_quotes_that_also_parse_are_asked_about(tmp_path, separator, between):
    strays = [('"opens here', "pos"), *MANY[:between], ('closes here"', "pos")]
    rows = [*MANY[:6], *strays, *MANY[6:12]]
    path = put(tmp_path / "a.csv", joined(rows, separator))
    with pytest.raises(DataError, match=rf"rows 8 to {9 + between}.*quoted=true.*quoted=false"):
        read(path)
    assert read(path, quoted=False)[0] == rows
    assert len(read(path, quoted=True)[0]) == 13


@settings(max_examples=100)
@given(
    texts=st.lists(st.text('"a ', min_size=1, max_size=5), min_size=1, max_size=8),
    label_first=st.booleans(),
)
def test_quotes_never_change_how_many_rows_a_tsv_has(tmp_path_factory, texts, label_first):
    rows = [*MANY[:6], ('a 5" disk', "pos"), *((text, MANY[n][1]) for n, text in enumerate(texts))]
    lines = ["\t".join(row[::-1] if label_first else row) for row in [("text", "label"), *rows]]
    found, _ = read(put(tmp_path_factory.getbasetemp() / "quotes.tsv", "\n".join(lines)))
    assert [(text.replace('"', ""), label) for text, label in found] == [
        (text.replace('"', ""), label) for text, label in rows
    ]


def test_stray_quotes_in_a_class_that_the_sample_never_saw(tmp_path):
    rows = [('some "plain" words', "neg")] * 1200 + [('"opens', "pos"), ('closes"', "pos")]
    assert read(put(tmp_path / "a.tsv", joined(rows)))[0] == rows


def test_a_tsv_written_without_quoting_keeps_a_wholly_quoted_text(tmp_path):
    rows = [*ROWS, ('"A quotation."', "pos")]
    assert read(put(tmp_path / "a.tsv", joined(rows)))[0] == rows


def test_quoted_lines_with_commas_are_one_text(tmp_path):
    rows = [*ROWS, ("I paid 1,000\nWell, never again\nreally, no", "neg")]
    assert read(put(tmp_path / "a.csv", as_csv(rows)))[0] == rows


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"good, but long,pos", "more fields than there are columns"),
        (b"only a text", "fewer fields than there are columns"),
        (b'"a text, quoted"', "fewer fields than there are columns"),
        (b'"cut off, in the', "a quote that is not closed"),
        (b"unlabelled, ", "no label"),
        (b"text,label", "a repeat of the header"),
        (b"\xef\xbb\xbftext,label", "a repeat of the header"),
        (b"caf\xe9,pos", "bytes that are not valid text"),
    ],
)
def test_a_bad_row_is_counted_and_located(tmp_path, line, reason):
    first = [("two\nlines", "pos"), *MANY[:3]]
    content = as_csv(first).encode() + line + b"\n" + as_csv(MANY[3:6], None).encode()
    path = put(tmp_path / "a.csv", content)
    rows, summary = read(path, encoding="utf-8")
    assert rows == first + MANY[3:6]
    assert [dict(skip) for skip in summary.skips] == [
        {"reason": reason, "count": 1, "file": str(path), "row": 7}
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "cut', "not valid JSON"),
        ('{"body": "a", "label": "pos"}', "no text field"),
        ('{"text": "a", "label": null}', "no label"),
        ('{"text": "a", "label": NaN}', "no label"),
        ('{"text": "a", "label": ["neg", "pos"]}', "more than one label"),
        ('{"text": "\\ud83d", "label": "pos"}', "bytes that are not valid text"),
        ("7", "not shaped like the other records"),
    ],
)
@pytest.mark.parametrize("position", [0, 6])
def test_a_bad_json_line(tmp_path, line, reason, position):
    content = as_jsonl(ROWS[:position]) + line + "\n" + as_jsonl(ROWS[position:])
    rows, summary = read(put(tmp_path / "a.jsonl", content))
    assert rows == ROWS
    assert [(skip.reason, skip.row) for skip in summary.skips] == [(reason, position + 1)]


def test_a_skip_in_a_sheet_has_the_row_number_that_excel_shows(tmp_path):
    sheet = as_xlsx({"S": [("text", "label"), *ROWS, ("no label", None)]}, first_row=3)
    assert read(put(tmp_path / "a.xlsx", sheet))[1].skips[0].row == 11


@pytest.mark.parametrize(
    ("above", "below"), [([("", "-")], []), ([], [("", "150")]), ([], [("Total:", "150")])]
)
def test_units_and_totals_are_not_a_class(tmp_path, above, below):
    rows = [("", "neg"), *MANY, ("", "pos")]
    found, summary = read(put(tmp_path / "a.csv", as_csv([*above, *rows, *below])))
    assert (found, summary.rows.skipped) == (rows, 1)


@pytest.mark.parametrize("above", ["My reviews\n\n", "# Exported: today\n# By: the shop\n"])
def test_a_title_above_a_single_column(tmp_path, above):
    texts = [row[:1] for row in MANY]
    path = put(tmp_path / "a.csv", above + as_csv(texts, ["text"]))
    assert read(path, labelled=False)[0] == texts


def test_one_odd_line_among_numbered_ones(tmp_path):
    rows = [(text, str(n % 2)) for n, (text, _) in enumerate(MANY[:24])]
    content = "".join(f"{label} {text}\n" for text, label in rows) + "no number here\n"
    found, summary = read(put(tmp_path / "a.txt", content))
    assert (found, summary.skips[0].row) == (rows, 25)


def test_too_many_skips_stop_the_read(tmp_path):
    assert read(put(tmp_path / "a.csv", as_csv(MANY[:95] + [("x", "")] * 5)))[1].rows.skipped == 5
    path = put(tmp_path / "b.csv", as_csv(MANY[:94] + [("x", "")] * 6))
    with pytest.raises(DataError, match=r"(?s)6 of 100 rows.*b\.csv, row 96: no label"):
        read(path)
    assert read(path, max_skipped_share=0.1)[1].rows.kept == 94


def test_a_share_of_zero_allows_no_skip(tmp_path):
    with pytest.raises(DataError, match="1 of 101 rows"):
        read(put(tmp_path / "a.csv", as_csv([*MANY, ("x", "")])), max_skipped_share=0)


def test_a_broken_file_is_not_hidden_by_a_large_sound_one(tmp_path):
    put(tmp_path / "a.csv", as_csv(MANY))
    put(tmp_path / "b.csv", as_csv([("x", ""), ("y", "")]))
    with pytest.raises(DataError, match=r"b\.csv: 2 of 2"):
        read(tmp_path)


def test_empty_and_null_texts_are_kept(tmp_path):
    rows, _ = read(put(tmp_path / "a.jsonl", as_jsonl([("", "pos"), (None, "neg"), *ROWS])))
    assert rows == [("", "pos"), ("", "neg"), *ROWS]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.json", "[]", "no rows"),
        ("a.xlsx", "", "no rows"),
        ("a.json", '[{"text": "a", "label": 1}, {"text": "b"', "record 2: not valid JSON"),
        ("a.json", '[{"text": "a", "label": 1},', "ends too soon"),
        ("a.json", '{\n"data": [1,,]}', "line 2"),
        ("a.csv", "<!DOCTYPE html><html>Sign in", "web page"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.xls", b"\xd0\xcf\x11\xe0 and so on", "Save it as plain .xlsx"),
        ("a.parquet", "text,label\na,b\n", "damaged"),
    ],
)
def test_a_file_without_rows_says_why(tmp_path, name, content, cause):
    with pytest.raises(DataError, match=cause):
        read(put(tmp_path / name, content))
