"""Exports of labelling tools."""

import json

import pytest

from reviewflow.corpus.check import check
from reviewflow.errors import DataError
from tests.corpus.files import ROWS, as_csv, as_jsonl, put, read, records
from tests.reviews import write_csv

# Each task's votes, and the label that they come to.
VOTES = [
    (["pos"], "pos"),
    (["neg", "NEG"], "neg"),
    (["neg", "pos", "pos"], "pos"),
    (["neg", "pos"], None),
    ([], None),
    ([], None),
]
DECIDED = [(text, label) for (text, _), (_, label) in zip(ROWS, VOTES, strict=True) if label]
TASKS = [(text, votes) for (text, _), (votes, _) in zip(ROWS, VOTES, strict=True)]


def annotation(*choices, question="sentiment", **more):
    result = {"from_name": question, "type": "choices", "value": {"choices": choices}}
    return {"completed_by": 1, "result": [result], "was_cancelled": False} | more


def task(text, *annotations):
    data = {"text": text, "label": "imported"}
    return {"id": 1, "annotations": annotations, "drafts": [], "data": data, "project": 3}


def full():
    cancelled = annotation("neg", was_cancelled=True)
    return json.dumps([task(text, cancelled, *map(annotation, votes)) for text, votes in TASKS])


FLAT_HEADER = ["annotation_id", "annotator", "id", "lead_time", "verdict", "text"]
FLAT = [
    (10 * number + user, user, number, 4.5, vote, text)
    for number, (text, votes) in enumerate(TASKS)
    for user, vote in enumerate(votes or [None])
]


def doccano():
    rows = [
        (text, [{"label": vote, "user": user} for user, vote in enumerate(votes)], "ann_a")
        for text, votes in TASKS
    ]
    return as_jsonl(rows, ["text", "annotations", "annotation_approver"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("full.json", full()),
        ("minimal.json", json.dumps(records(FLAT, FLAT_HEADER))),
        ("export.csv", as_csv(FLAT, FLAT_HEADER)),
        ("retyped.csv", as_csv(FLAT, [name.replace("_", " ").title() for name in FLAT_HEADER])),
        ("doccano.jsonl", doccano()),
    ],
)
def test_one_row_for_each_task_with_a_majority(tmp_path, name, content):
    rows, summary = read(put(tmp_path / name, content))
    assert rows == DECIDED
    assert {skip.reason: skip.count for skip in summary.skips} == {
        "annotators who disagree, with no majority": 1,
        "no label": 2,
    }


def test_ground_truth_outweighs_a_majority(tmp_path):
    votes = [annotation("neg"), annotation("neg"), annotation("pos", ground_truth=True)]
    assert read(put(tmp_path / "7.json", json.dumps(task("Fine", *votes))))[0] == [("Fine", "pos")]


def test_two_questions_need_a_choice(tmp_path):
    both = annotation("pos")
    both["result"] += annotation("price", "size", question="topic")["result"]
    path = put(tmp_path / "a.json", json.dumps([task(text, both) for text, _ in ROWS]))
    with pytest.raises(DataError, match=r"(?s)'sentiment'.*'topic'"):
        read(path)
    assert read(path, text="text", label="sentiment")[1].labels == {"pos": 6}
    with pytest.raises(DataError, match="has tags"):
        read(path, label="topic")


def test_the_first_annotation_can_come_late_or_never(tmp_path):
    tasks = [task("Not yet")] * 1100
    path = put(tmp_path / "a.json", json.dumps([*tasks, task("Fine", annotation("pos"))]))
    assert read(path)[0] == [("Fine", "pos")]
    with pytest.raises(DataError, match="no text has a label"):
        read(put(path, json.dumps(tasks)))
    assert len(read(path, labelled=False)[0]) == 1100


def test_doccanos_csv_may_hold_many_tasks_without_a_label(tmp_path):
    rows = [*ROWS, *[("Not labelled yet", "")] * len(ROWS)]
    lines = [(number, text, "[]", label) for number, (text, label) in enumerate(rows)]
    path = write_csv(tmp_path / "all.csv", lines, ("id", "text", "Comments", "label"))
    assert read(path)[0] == ROWS


def test_doccanos_lists(tmp_path):
    rows = [(text, [label]) for text, label in ROWS] + [("Not labelled yet", [])] * 3
    path = put(tmp_path / "all.jsonl", as_jsonl(rows, ["data", "label"]))
    assert (read(path)[0], check([path]).kind) == (ROWS, "single")
    with pytest.raises(DataError, match="marks parts of the text"):
        read(put(path, as_jsonl([(text, [[0, 4, "ORG"]]) for text, _ in ROWS])))
