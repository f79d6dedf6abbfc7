"""Tables in memory through `run`, `check` and `evaluate`, and a model of joined columns."""

import csv
import datetime
import json
import shutil
import stat
import uuid

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reviewflow
from reviewflow.api.tables import as_files
from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.errors import DataError
from reviewflow.model_card import CARD_FILE
from reviewflow.serving import protos
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.columns import served_columns
from reviewflow.workspace import Workspace
from tests.quick import quick_settings
from tests.reviews import reviews
from tests.serving.servers import serving

NAMES = {"text": ["title", "body"], "label": "verdict"}


def table_of(rows):
    """All that says anything is in the title."""
    return pd.DataFrame(
        {"body": "seen", "title": [t for t, _ in rows], "verdict": [v for _, v in rows]}
    )


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    root, table = tmp_path_factory.mktemp("frames") / "workspace", table_of(reviews(1500))
    result = reviewflow.run(table, **NAMES, workspace=root, settings=quick_settings())
    assert (result.outcome, result.rows.kept) == ("pushed", 1500)
    return root, table


@pytest.fixture(scope="module")
def served(joined):
    with serving(f"--workspace={joined[0]}", "--rest_api_port=-1") as server:
        yield server


def test_the_same_rows_from_any_library_are_the_same_span(joined):
    root, table = joined
    for same in (table.set_axis(range(9, 1509)), pl.from_pandas(table), pa.table(table)):
        result = reviewflow.run(same, **NAMES, workspace=root, settings=quick_settings())
        assert result.outcome == "unchanged"


def test_the_stored_table_is_private_and_purged(joined, tmp_path):
    root = shutil.copytree(joined[0], tmp_path / "copy")
    (file,) = (root / "downloads").rglob("*.parquet")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]
    reviewflow.purge(workspace=root)
    assert not file.exists()


def test_a_table_is_checked_and_evaluated_as_its_file_is(joined, tmp_path):
    table, file = table_of(reviews(200, skip=2000)), tmp_path / "test.csv"
    table.to_csv(file, index=False)
    assert (
        reviewflow.check(table, **NAMES).model_dump()
        == reviewflow.check(file, **NAMES).model_dump()
    )
    found, expected = (reviewflow.evaluate(data, workspace=joined[0]) for data in (table, file))
    assert found.accuracy == expected.accuracy > 0.7
    assert f">{found.accuracy:.4g}<" in found._repr_html_()


def test_a_datasets_labels_get_their_names_and_its_selection_holds():
    features = {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["no", "yes"])}
    rows = {"text": ["a b", "c d", "e f", "g h", "i j"], "label": [0, 1, 1, -1, 0]}
    found = reviewflow.check(
        datasets.Dataset.from_dict(rows, datasets.Features(features)).select(range(4))
    )
    assert (found.labels, found.rows.skipped) == ({"no": 1, "yes": 2}, 1)


def test_untidy_columns_do_no_harm():
    table = pd.DataFrame(
        {
            0: ["one text", 2, None, "lone \ud800"],
            1: [1.0, 0.0, 1.0, float("nan")],
            "objects": [object(), uuid.uuid4(), {}, 2**70],
            "empty": [{}] * 4,
            "when": [datetime.datetime(2020, 1, 1), pd.NaT] * 2,
        }
    )
    found = reviewflow.check(table, text=0, label=1)
    assert (found.labels, found.empty_texts, found.rows.skipped) == ({"0": 1, "1": 2}, 1, 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": ["x y"]}), r"^table.parquet has no column 'text'"),
        (pd.DataFrame({"text": []}), "no rows"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "more than one column named"),
        (pd.Series(["a"]), "Cannot read a Series"),
        ({"text": ["a"], "label": []}, "differ in length"),
    ],
)
def test_what_cannot_be_read_says_why(data, message):
    with pytest.raises(DataError, match=message):
        reviewflow.check(data, text="text")


@settings(max_examples=30)
@given(st.lists(st.text(), min_size=1, max_size=5), st.sampled_from([pd.DataFrame, pl.DataFrame]))
def test_texts_are_read_exactly(texts, kind):
    with as_files(kind({"text": texts})) as files:
        corpus = read_corpus(files, DataSettings(), LabelSettings(), labelled=False)
        assert [text for batch in corpus.batches() for text in batch["text"].to_pylist()] == texts


def test_every_route_reads_both_columns(joined, served, tmp_path):
    table, source = table_of(reviews(60, skip=2000)), tmp_path / "new.csv"
    expected = reviewflow.predict(table["title"] + "\n" + table["body"], workspace=joined[0]).scores
    table.to_csv(source, index=False)
    reviewflow.predict_file(source, tmp_path / "out.csv", server=served.address)
    columns = table[["body", "title"]]
    rows = served.rest("reviews:predict", {"instances": columns.to_dict("records")})[1]
    routes = [
        reviewflow.predict(table, workspace=joined[0]).scores,
        reviewflow.predict(table, server=served.address).scores,
        pd.read_csv(tmp_path / "out.csv")["predicted_score"],
        [row["score"] for row in rows["predictions"]],
        served.predict("reviews", columns.to_dict("list")).outputs["score"].float_val,
    ]
    for scores in routes:
        assert list(scores) == pytest.approx(expected, abs=1e-5)


def test_a_file_without_one_of_them_is_refused(joined, served, tmp_path):
    with (source := tmp_path / "new.csv").open("w") as file:
        csv.writer(file).writerows([["body"], ["a fine film"]])
    for where in ({"workspace": joined[0]}, {"server": served.address}):
        with pytest.raises(DataError, match="The model reads the columns"):
            reviewflow.predict_file(source, tmp_path / "out.csv", **where)
        assert reviewflow.predict_file(source, tmp_path / "out.csv", text="body", **where).rows == 1


def test_a_stock_server_and_an_old_card_also_give_the_columns_in_order(joined, served, tmp_path):
    ask = served.channel.unary_unary(f"/{protos.PREDICTION_SERVICE}/GetModelMetadata")
    stock = {"model_spec": {"name": "reviews"}, "metadata_field": ["signature_def"]}
    answer = ask(protos.GetModelMetadataRequest(**stock).SerializeToString())
    assert served_columns(protos.GetModelMetadataResponse.FromString(answer)) == ["title", "body"]
    old = shutil.copytree(Workspace.open(joined[0]).export("reviews"), tmp_path / "old")
    card = json.loads((old / CARD_FILE).read_bytes())
    del card["text_columns"], card["cost"]
    (old / CARD_FILE).write_text(json.dumps(card))
    assert Classifier(old).text_columns() == ["title", "body"]
