"""`reviewflow predict`, for texts and for files."""

import csv
import json

import pytest

import reviewflow
from reviewflow import progress
from reviewflow.corpus.settings import DataSettings
from reviewflow.errors import InputError
from reviewflow.model_card import RELEASE_FILE
from reviewflow.serving.errors import ServingError
from reviewflow.workspace import Workspace
from tests.quick import cli, cli_json
from tests.reviews import write_csv
from tests.serving.servers import publish

ROWS = [(f"{n:05}", ["so good it's, fine", "", 'a "very"\nbad film'][n % 3]) for n in range(6000)]
LABELS = ["positive", "negative", "negative"] * 2000


@pytest.fixture
def root(exports, tmp_path):
    """A workspace with versions 1 and 3."""
    workspace = Workspace.create(tmp_path / "workspace")
    for version in (1, 3):
        publish(exports.counter, workspace.serving / "reviews", version)
    return workspace.root


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_texts_in_process_and_through_a_server(root, server):
    local = cli_json("predict", "good film", "", "bad", "--explain", "--workspace", root)
    served = cli_json("predict", "good film", "", "bad", "--explain", "--server", server.address)
    for found, version in ((local, 3), (served, 1)):
        assert {found["version"], *(row.pop("version") for row in found["predictions"])} == {
            version
        }
    assert local["predictions"] == served["predictions"]
    first, *rest = local["predictions"]
    assert [row["label"] for row in rest] == ["negative", "negative"]
    assert (first["label"], first["score"]) == ("positive", pytest.approx(0.731059))
    assert first["explanation"] == [["good", 1], ["film", 0]]


def test_the_terminal_gets_only_the_answer_and_no_control_codes(root):
    done = cli("predict", "good \x1b[2J\n", "--explain", "--probabilities", "--workspace", root)
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        "positive  0.731  good \\x1b[2J\\n",
        "    negative 0.269  positive 0.731",
        "    good +1.00",
    ]


def test_versions(root, server):
    assert reviewflow.predict("good", workspace=root, version=1).version == 1
    with pytest.raises(InputError, match="no version 2"):
        reviewflow.predict("good", workspace=root, version=2)
    with pytest.raises(ServingError, match=r"Specific\(reviews, 2\)"):
        reviewflow.predict("good", server=server.address, version=2)


@pytest.mark.parametrize("arguments", [[], ["a", "--input", "b"], ["--input", "b"]])
def test_bad_usage(arguments):
    done = cli("predict", *arguments)
    assert (done.returncode, "--output" in done.stderr) == (2, True)


def test_a_file_keeps_its_rows_and_columns(root, server, tmp_path):
    source, events = write_csv(tmp_path / "in.csv", ROWS, ("id", "text")), []
    with progress.listening(events.append):
        result = reviewflow.predict_file(source, tmp_path / "out.csv", workspace=root)
    rows = read(tmp_path / "out.csv")
    assert [(row["id"], row["text"]) for row in rows] == ROWS
    assert [row["predicted_label"] for row in rows] == LABELS
    assert float(rows[0]["predicted_score"]) == pytest.approx(0.731059)
    assert (result.rows, result.version) == (6000, 3)
    assert result.labels == {"negative": 4000, "positive": 2000}
    assert [event.fraction for event in events if event.fraction][-1] == 1
    flags = ("--input", source, "--output", tmp_path / "served.csv", "--server", server.address)
    assert cli_json("predict", *flags)["rows"] == 6000
    assert read(tmp_path / "served.csv") == rows


def test_scoring_a_scored_file_in_place_adds_to_its_columns(root, tmp_path):
    file = write_csv(tmp_path / "in.csv", [("good good", "old")], ("body", "predicted_label"))
    options = {"explain": True, "probabilities": True, "data": DataSettings(text=["body"])}
    reviewflow.predict_file(file, file, workspace=root, **options)
    (row,) = read(file)
    assert (row["predicted_label"], row["predicted_label_2"]) == ("old", "positive")
    assert float(row["probability_negative"]) == pytest.approx(0.119203)
    assert json.loads(row["explanation"]) == {"good": 2}


def test_a_file_without_rows(root, tmp_path):
    source = write_csv(tmp_path / "in.csv", [], ("id", "text"))
    with pytest.raises(InputError, match="no rows"):
        reviewflow.predict_file(source, tmp_path / "out.csv", workspace=root)
    assert not (tmp_path / "out.csv").exists()


def test_a_failure_late_in_the_file_leaves_the_old_output(root, tmp_path):
    source = write_csv(tmp_path / "in.csv", [*ROWS, ("last", "poison")], ("id", "text"))
    output = write_csv(tmp_path / "out" / "labels.csv", [("earlier", "result")])
    with pytest.raises(ServingError, match="poisoned"):
        reviewflow.predict_file(source, output, workspace=root)
    assert read(output) == [{"text": "earlier", "label": "result"}]
    assert list(output.parent.iterdir()) == [output]


def test_a_place_in_a_file_without_a_header_is_not_taken_for_a_name(root, tmp_path):
    (root / "serving/reviews/3" / RELEASE_FILE).write_text('{"text_column": "2"}')
    source = write_csv(tmp_path / "in.csv", [("a good film", "bad")])
    assert reviewflow.predict_file(source, tmp_path / "out.csv", workspace=root).labels == {
        "positive": 1
    }
