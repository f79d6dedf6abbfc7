"""Tables, columns and missing values into predictions, and predictions into tables."""

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import reviewflow
from reviewflow.errors import DataError
from reviewflow.serving.texts import Texts
from reviewflow.workspace import Workspace
from tests.serving.servers import publish

COLUMNS = {"id": [1, 2, 3], "sentence": ["good", None, "bad"]}
TABLES = {
    "pandas": pd.DataFrame,
    "pandas with NA": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas with NaN": lambda columns: pd.DataFrame(columns).astype("category"),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
    "dataset": datasets.Dataset.from_dict,
    "dict": dict,
    "records": lambda columns: pa.table(columns).to_pylist(),
}


@pytest.fixture(scope="module")
def root(exports, tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("tables"))
    publish(exports.counter, workspace.serving / "reviews", 1)
    return workspace.root


@pytest.mark.parametrize("kind", TABLES)
def test_a_tables_rows_are_read_and_never_its_names(kind):
    table, lone = TABLES[kind](COLUMNS), TABLES[kind]({"sentence": COLUMNS["sentence"]})
    found = [Texts.of(table, "sentence"), Texts.of(table, trained=["Sentence"]), Texts.of(lone)]
    if kind not in ("lazy", "records"):
        found.append(Texts.of(table["sentence"]))
    assert all(texts.values == ["good", None, "bad"] for texts in found)
    assert Texts.of(table, ["sentence", "id"]).values == ["good\n1", "\n2", "bad\n3"]
    with pytest.raises(DataError, match=r"text=\. It has 'id', 'sentence'"):
        Texts.of(table)
    with pytest.raises(DataError, match=r"no column 'title'.* The model reads"):
        Texts.of(table, trained=["title", "sentence"])


def test_other_ways_of_giving_texts():
    assert Texts.of("one").values == Texts.of({"text": "one", "id": 1}).values == ["one"]
    assert Texts.of(np.array([["a"], ["b"]])).values == ["a", "b"]
    assert Texts.of(iter([np.str_("a"), b"b", 5.0, np.nan])).values == ["a", "b", "5", None]
    with pytest.raises(DataError, match="one is a list"):
        Texts.of(np.array([["a", "b"]]))
    with pytest.raises(DataError, match=r"dataset\['train'\]"):
        Texts.of(datasets.DatasetDict(train=datasets.Dataset.from_dict(COLUMNS)))


def test_predict_and_the_client_give_one_shape_in_line_with_the_table(root, server):
    table = pd.DataFrame(COLUMNS, index=[7, 5, 9])[["sentence"]]
    local = reviewflow.predict(table, workspace=root)
    with reviewflow.Client(server.address) as client:
        served = client.predict(table)
        assert client.explain(table) == [[("good", 1)], [], [("bad", 1)]]
        assert client.predict([None]).labels == [None]
    pd.testing.assert_frame_equal(local.to_pandas(), served.to_pandas())
    joined = table.join(local.to_pandas())
    assert list(joined) == [
        "sentence",
        "label",
        "score",
        "probability_negative",
        "probability_positive",
        "confident",
    ]
    assert joined["label"].tolist() == ["positive", None, "negative"]
    assert joined["score"].isna().tolist() == [False, True, False]
    assert served.predictions[0] == local[0]
    for made in (pd.DataFrame(local), pl.DataFrame(local), pa.table(local).to_pandas()):
        assert list(made["label"]) == ["positive", None, "negative"]


def test_a_notebook_shows_the_first_rows_as_text(root):
    answers = reviewflow.predict(["good <script>$x$"] * 25, workspace=root, explain=True)
    page = answers._repr_html_()
    assert (page.count("<tr>"), "and 5 more" in page, "good +1.00" in page) == (21, True, True)
    assert "<script>" not in page
    assert "$x$" not in page
    assert answers.to_pandas()["explanation"][0][0] == {"token": "good", "weight": 1}
