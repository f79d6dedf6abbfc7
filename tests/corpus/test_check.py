import json
import os
import subprocess
import sys

import pytest

from reviewflow.cli.app import main
from reviewflow.corpus.check import check
from tests.corpus.files import ROWS, as_csv, put
from tests.reviews import reviews

MIXED = [
    ("Good", "pos"),
    ("Good", "pos"),
    ("GOOD<br />", "neg"),
    ("Плохо, ok", "neg"),
    ("최고의 영화", "pos"),
    ("10/10", "pos"),
    ("", "neg"),
]


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["check", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_every_figure(tmp_path, capsys):
    train = put(tmp_path / "a.csv", as_csv(MIXED))
    held_out = put(tmp_path / "b.csv", as_csv([("good", "POS"), ("New", "meh"), ("Newer", "meh")]))
    status, out, _ = run(capsys, train, "--eval", held_out, "--json")
    result = json.loads(out)
    assert len(result.pop("problems")) == 5
    assert status == 0
    assert result == {
        "rows": {"read": 7, "kept": 7, "skipped": 0},
        "skips": [],
        "text_column": "text",
        "label_column": "label",
        "labels": {"neg": 3, "pos": 4},
        "kind": "single",
        "rows_by_tag_count": None,
        "majority_share": 4 / 7,
        "empty_texts": 1,
        "lengths": {"min": 0, "median": 5, "p95": 9, "max": 10},
        "scripts": {"Latin": 3, "Cyrillic": 1, "Hangul": 1, "no letters": 1},
        "duplicates": {"identical": 1, "rows": 2, "near": 0},
        "conflicts": {"texts": 1, "rows": 3},
        "eval": {
            "rows": {"read": 3, "kept": 3, "skipped": 0},
            "skips": [],
            "labels": {"meh": 2, "pos": 1},
            "overlap": 1,
            "unseen_labels": {"meh": 2},
        },
        "trainable": False,
    }


@pytest.mark.parametrize(
    ("counts", "trainable", "problems"),
    [
        ({"a": 15, "b": 15}, True, []),
        ({"a": 30}, False, ["at least two classes"]),
        ({"a": 15, "b": 15, "b.": 1}, True, ["'b.' (1 row) looks like 'b'"]),
        ({"a": 15, "b": 15, "c": 6}, True, ["Rare, with fewer than 8 rows: 'c'"]),
        ({"a": 190, "b": 10}, True, ["95% of the rows"]),
    ],
)
def test_problems(tmp_path, counts, trainable, problems):
    labels = [label for label, count in counts.items() for _ in range(count)]
    rows = [(text, label) for (text, _), label in zip(reviews(len(labels)), labels, strict=True)]
    result = check([put(tmp_path / "a.csv", as_csv(rows))])
    assert result.trainable is trainable
    for expected, problem in zip(problems, result.problems, strict=True):
        assert expected in problem


@pytest.mark.parametrize(
    ("distinct", "setting", "problem"),
    [
        (1, "name=a", "Too few rows"),
        (400, "labels.positive=good", "labels.positive names 'good'"),
        (400, "split.group=label", "Too few rows"),
        (400, "name=a", None),
    ],
)
def test_trainable_is_what_a_run_would_find(tmp_path, capsys, distinct, setting, problem):
    texts = [text for text, _ in reviews(distinct)]
    rows = [(texts[n % distinct], ("neg", "pos")[n % 2]) for n in range(400)]
    _, out, _ = run(capsys, put(tmp_path / "a.csv", as_csv(rows)), "--set", setting, "--json")
    result = json.loads(out)
    assert result["trainable"] is (problem is None)
    assert problem in result["problems"][0] if problem else not result["problems"]


def test_near_copies_are_counted_and_named(tmp_path):
    rows = reviews(200, source="rotten_tomatoes") * 5
    rows = [(f"{text} (ticket {n})", label) for n, (text, label) in enumerate(rows)]
    result = check([put(tmp_path / "a.csv", as_csv(rows))])
    assert (result.duplicates.rows, result.duplicates.near) == (0, 800)
    assert ["80% of the texts are near copies" in problem for problem in result.problems] == [True]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda n, text, label: f"[{label}] {text}" if n % 4 == 0 else text, "'[positive]'"),
        (
            lambda n, text, label: f"{text} escalated" if label == "negative" else text,
            "'escalated'",
        ),
    ],
)
def test_a_token_that_gives_the_label_away_is_named(tmp_path, change, named):
    rows = [(change(n, text, label), label) for n, (text, label) in enumerate(reviews(400))]
    (problem,) = check([put(tmp_path / "a.csv", as_csv(rows))]).problems
    assert named in problem


def test_a_terminal_that_has_only_ascii(tmp_path):
    path = put(tmp_path / "a.csv", as_csv([(text, "좋음") for text, _ in ROWS]))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "reviewflow.cli", "check", path]
    assert rb"\uc88b\uc74c" in subprocess.check_output(command, env=ascii_only)


def test_unlabelled_data_is_described(tmp_path):
    rows = [(n, "") for n in range(3)]
    result = check([put(tmp_path / "a.csv", as_csv(rows, ("id", "text")))])
    assert (result.rows.kept, result.label_column, result.trainable) == (3, None, False)


def test_labels_and_names_stay_text_on_a_terminal(tmp_path, capsys):
    rows = [(text, f"[red]{label}[/]\x1b[2J") for text, label in ROWS]
    path = put(tmp_path / "\x1b[1m.csv", "Title\n" + as_csv(rows, ("text", "\x1b]0;x\x07")) + "x\n")
    status, out, err = run(capsys, path)
    assert status == 0
    assert "[red]pos[/]\\x1b[2J" in out
    assert "row 9" in out
    assert "above the header" in err
    assert "\x1b" not in out + err


def test_bad_input_exits_with_2(tmp_path, capsys):
    status, out, err = run(capsys, tmp_path / "missing.csv", "--json")
    assert (status, out) == (2, "")
    assert "missing.csv" in err


def test_the_command_reads_a_pipe_and_imports_no_tensorflow():
    done = subprocess.run(
        [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "reviewflow.cli",
            "check",
            "/dev/stdin",
            "--json",
        ],
        input=as_csv(ROWS).encode(),
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["labels"] == {"neg": 3, "pos": 3}
    assert b"tensorflow" not in done.stderr
