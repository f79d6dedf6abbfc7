"""`evaluate` takes only true labels, and says how sure each accuracy is."""

import pytest
from scipy.stats import binomtest

import reviewflow
from reviewflow.api.trained_columns import read_as_trained, require_models_labels
from reviewflow.cli.app import main
from reviewflow.corpus.settings import DataSettings
from reviewflow.errors import DataError
from tests.corpus.files import as_csv, put, read
from tests.reviews import reviews

HELD_OUT = reviews(90, skip=3000)


def test_each_slice_has_its_own_accuracy_and_interval(trained, tmp_path, capsys):
    rows = [(*row, "[b]" if n < 60 else "") for n, row in enumerate(HELD_OUT)]
    path = put(tmp_path / "a.csv", as_csv(rows, ["text", "label", "[/]shop"]))
    found = reviewflow.evaluate(path, workspace=trained.workspace, slices="[/]shop")
    first = reviewflow.evaluate(
        put(tmp_path / "b.csv", as_csv(HELD_OUT[:60])), workspace=trained.workspace
    )
    shop = found.slices["[/]shop"]
    assert {value: of.rows for value, of in shop.items()} == {"[b]": 60, "": 30}
    assert shop["[b]"].accuracy == first.accuracy
    expected = binomtest(round(60 * first.accuracy), 60).proportion_ci(method="wilson")
    assert shop["[b]"].accuracy_interval == pytest.approx(tuple(expected))
    assert found.balanced_accuracy_interval == pytest.approx(found.accuracy_interval, abs=0.03)

    with pytest.raises(SystemExit):
        main(["evaluate", str(path), "--slice", "[/]shop", "--workspace", str(trained.workspace)])
    assert f"{expected.low:.1%} to {expected.high:.1%}" in capsys.readouterr().out


def test_an_unlabelled_file_is_refused(trained, tmp_path):
    rows = [(text, ("north", "south")[n % 2]) for n, (text, _) in enumerate(HELD_OUT)]
    path = put(tmp_path / "a.csv", as_csv(rows, ["text", "shop"]))
    with pytest.raises(DataError, match="may have no labels: the column 'shop' holds none"):
        reviewflow.evaluate(path, workspace=trained.workspace)


def test_a_column_that_only_overlaps_the_classes_is_refused(trained, tmp_path):
    rows = [(text, label if n < 10 else "other") for n, (text, label) in enumerate(HELD_OUT)]
    path = put(tmp_path / "a.csv", as_csv(rows, ["text", "verdict"]))
    with pytest.raises(DataError, match="mostly holds other values"):
        reviewflow.evaluate(path, workspace=trained.workspace)


def test_a_flag_is_the_label_only_if_named_so_or_learned_from():
    def require(column):
        rows, was_trained_on = {"0": 5, "1": 5}, "is_sarcastic".__eq__
        require_models_labels(
            "a.csv", column, rows, rows, asked_for=False, was_trained_on=was_trained_on
        )

    for column in ("is_sarcastic", "sentiment", "2"):
        require(column)
    with pytest.raises(DataError, match="'verified' could be a yes or no"):
        require("verified")


def test_only_a_single_column_may_go_by_another_name(tmp_path):
    path = put(tmp_path / "a.csv", as_csv(HELD_OUT, ["body", "sentiment"]))

    def columns(**trained):
        summary = read_as_trained(
            lambda data: read(path, **dict(data))[1], DataSettings(), DataSettings(**trained)
        )
        return summary.text_column, summary.label_column

    assert columns(text="review", label="stars") == ("body", "sentiment")
    with pytest.raises(DataError, match="reads the columns 'title', 'body'"):
        columns(text=["title", "body"])
