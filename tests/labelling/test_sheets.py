"""Sheets go out, are filled in, and come back with each text exactly as it was."""

import csv
import json

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.errors import DataError
from reviewflow.monitoring.labelling.returned import read_returned
from reviewflow.monitoring.labelling.sheets import Sheet, SheetRow, write_sheet
from reviewflow.monitoring.labelling.spelling import labels_of
from reviewflow.tasks.tags import joined
from tests.corpus.test_annotations import annotation
from tests.reviews import write_csv

CLASSES = ["-1", "+", "a, b", "007", "neutral"]
PIECES = [
    *"\",;|\t\r\n \\'=+-@#<&\x00\x1f\x85\u2028\ufeff\xa0é語🙂",
    *("\r\n", "007", "1e5", "TRUE", "2024-01-02", "word", "text", "_x000D_", "<r>", "</r>", "#N/A"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


def sheet_of(texts, kind="single", suggested=CLASSES):
    items = [
        SheetRow(
            text=text, label="neutral", suggested_label=suggested[n % len(suggested)], doubt=0.5
        )
        for n, text in enumerate(texts)
    ]
    return Sheet(rows=len(items), kind=kind, classes=CLASSES, notes=[], items=items)


def fill_table(path):
    """As a spreadsheet user would: each suggestion is copied to the next cell."""
    separator = "\t" if path.suffix == ".tsv" else ","
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [header, *([*r[:3], r[2], *r[4:]] for r in rows)]
        )


def fill_json(path):
    records = json.loads(path.read_bytes())
    path.write_text(
        json.dumps([one | {"corrected_label": one["suggested_label"]} for one in records])
    )


def fill_tasks(path):
    """Label Studio's export, after each prediction was submitted."""
    tasks = [
        {
            "id": n,
            "data": task["data"],
            "annotations": [{"result": task["predictions"][0]["result"]}],
        }
        for n, task in enumerate(json.loads(path.read_bytes()))
    ]
    path.write_text(json.dumps(tasks))


FILLERS = {"a.csv": fill_table, "a.tsv": fill_table, "a.json": fill_json, "tasks.json": fill_tasks}


def sent_and_returned(folder, name, sheet):
    write_sheet(sheet, path := folder / name, label_studio=name == "tasks.json")
    if name in FILLERS:
        FILLERS[name](path)
    # Python's libraries for workbooks change some texts, so those are read as they were written.
    data = DataSettings(label=None if name in FILLERS else "suggested_label")
    answers = read_returned([path], data, ["text"]).answers
    labels = labels_of(answers, CLASSES, LabelSettings(kind=sheet.kind))
    return [(answer.text, label) for answer, label in zip(answers, labels, strict=True)]


@pytest.mark.parametrize("name", [*FILLERS, "a.xlsx", "a.parquet", "a.jsonl"])
@settings(max_examples=40)
@given(texts=st.lists(TEXTS, min_size=1, max_size=6))
@example(texts=["=1+1", "'=1+1", "-- so", "'tis", "a;=b", " @home "])
def test_texts_and_labels_come_back_exactly(tmp_path_factory, name, texts):
    sheet = sheet_of(texts)
    returned = sent_and_returned(tmp_path_factory.mktemp("sheet"), name, sheet)
    assert returned == [(row.text, row.suggested_label) for row in sheet.items]


@pytest.mark.parametrize("name", [*FILLERS, "a.xlsx"])
def test_tags_come_back_and_so_does_having_none(tmp_path, name):
    tags = [joined(["a, b", "+"]), "", "a, b", joined(CLASSES)]
    texts = ["one", "two", "three", "four"]
    returned = sent_and_returned(tmp_path, name, sheet_of(texts, "multiple", tags))
    assert returned == list(zip(texts, tags, strict=True))


def read(path, **data):
    returned = read_returned([path], DataSettings(**data), ["text"])
    return [(answer.text, answer.written) for answer in returned.answers], returned.blank


def test_a_workbook_filled_in_by_hand(tmp_path):
    write_sheet(sheet_of(["=A1", "007", "left alone", "only spaces"]), path := tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["D2"], book.active["D3"], book.active["D5"] = " Neutral", -1, "  "
    book.save(path)
    assert read(path) == ([("=A1", "Neutral"), ("007", "-1")], 2)


def test_the_guard_goes_under_a_retyped_header(tmp_path):
    header = ["Text", "Suggested Label", "CORRECTED LABEL"]
    assert read(write_csv(tmp_path / "a.csv", [["'=so", "a", "b"]], header)) == ([("=so", "b")], 0)


def test_only_annotations_count_in_label_studios_export(tmp_path):
    def task(text, *annotations):
        data = {"text": text, "label": "old", "suggested_label": "guess", "corrected_label": ""}
        return {"id": 1, "data": data, "annotations": annotations}

    tasks = [
        task("done", annotation("a")),
        task("not yet"),
        task("skipped", annotation("a", was_cancelled=True)),
        task("disputed", annotation("a"), annotation("b")),
        task("nothing ticked", {"result": []}),
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    assert read(path) == ([("done", ["a"]), ("nothing ticked", [])], 2)


def test_label_studios_flat_export_under_any_name_for_the_question(tmp_path):
    header = [
        "annotation_id",
        "annotator",
        "corrected_label",
        "id",
        "label",
        "suggested_label",
        "text",
        "topic",
    ]
    rows = [
        [7, 1, "", 1, "old", "guess", "done", "a"],
        ["", "", "", 2, "old", "guess", "not yet", ""],
    ]
    assert read(write_csv(tmp_path / "export.csv", rows, header)) == ([("done", "a")], 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label,suggested_label\nfine,a,b\n", "lost its column 'corrected_label'"),
        ("", "is empty"),
        ("text,corrected_label\nfine,a\n,b\n", "row 3: a label without a text"),
        ("text,corrected_label\nfine,a\ngood,b\nfine, really,b\n", "row 4: more fields"),
    ],
)
def test_a_damaged_sheet_is_refused(tmp_path, content, message):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(DataError, match=message):
        read(path)
