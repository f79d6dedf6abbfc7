"""fastText's marks, and Prodigy's answers."""

import pytest

from reviewflow.corpus.check import check
from reviewflow.corpus.settings import LabelSettings
from reviewflow.errors import DataError
from tests.corpus.files import ROWS, as_jsonl, put, read


@pytest.mark.parametrize("glue", ':="：')
@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_a_mark_glued_to_the_text_is_asked_about(tmp_path, glue, case):
    rows = [(case(label), case(text)) for text, label in ROWS]
    path = put(tmp_path / "a.txt", "".join(f"__label__{a}{glue}{b}\n" for a, b in rows))
    with pytest.raises(DataError, match=r"row 1: there is no space.*labels\.kind=single"):
        read(path)


def test_one_glued_mark_among_sound_ones_is_asked_about(tmp_path):
    content = "__label__pos It works\n" * 9 + "__label__pos:The kettle works\n"
    with pytest.raises(DataError, match="row 10: there is no space"):
        read(put(tmp_path / "a.txt", content))


def test_a_colon_before_the_space_is_no_part_of_the_label(tmp_path):
    content = "".join(f"__label__{label}: {text}\n" for text, label in ROWS)
    assert read(put(tmp_path / "a.txt", content))[0] == ROWS


@pytest.mark.parametrize(
    ("classes", "kind"),
    [
        (["DESC:manner", "DESC:reason", "NUM:date"], None),
        (["en-US", "zh-Hans", "comp.graphics"], None),
        (["food:good", "staff:good"], "single"),
    ],
)
def test_punctuation_in_a_class_stays(tmp_path, classes, kind):
    content = "".join(f"__label__{name} {text}\n" for name in classes for text, _ in ROWS)
    found = check([put(tmp_path / "a.txt", content)], labels=LabelSettings(kind=kind))
    assert found.labels == dict.fromkeys(classes, len(ROWS))


@pytest.mark.parametrize(("column", "cell"), [("label", str), ("accept", lambda label: [label])])
def test_prodigy_counts_accepted_rows_only(tmp_path, column, cell):
    answers = ["accept", "reject", "ignore"]
    rows = [(text, cell(label), 7, answer) for answer in answers for text, label in ROWS]
    path = put(tmp_path / "a.jsonl", as_jsonl(rows, ["text", column, "_input_hash", "answer"]))
    found, summary = read(path)
    assert found == ROWS
    assert {skip.reason: skip.row for skip in summary.skips} == {
        "rejected by the annotator": 7,
        "ignored by the annotator": 13,
    }


def test_prodigy_answers_to_one_question_can_be_the_classes(tmp_path):
    answered = [(text, {"pos": "accept", "neg": "reject"}[label]) for text, label in ROWS]
    rows = [(text, "PRAISE", answer) for text, answer in [*answered, ("Hm", "ignore")]]
    path = put(tmp_path / "a.jsonl", as_jsonl(rows, ["text", "label", "answer"]))
    assert "--label answer" in read(path)[1].notes[0]
    assert read(path, label="answer")[0] == answered
