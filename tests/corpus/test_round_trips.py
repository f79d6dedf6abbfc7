"""Whatever the csv module, pandas or Arrow writes is read back exactly."""

import csv
from functools import partial

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import csv as arrow_csv

from tests.corpus.files import as_csv, put, read, records


def with_csv(path, rows, header, **options):
    put(path, as_csv(rows, header, **options))


def with_pandas(path, rows, header, method="to_csv", **options):
    getattr(pd.DataFrame(rows, columns=header), method)(path, **options)


def with_arrow(path, rows, header, **options):
    table = pa.Table.from_pylist(records(rows, header))
    arrow_csv.write_csv(table, path, arrow_csv.WriteOptions(**options))


WRITERS = {
    "csv.csv": with_csv,
    "semicolons.csv": partial(with_csv, delimiter=";"),
    "csv.tsv": partial(with_csv, delimiter="\t"),
    "all-quoted.csv": partial(with_csv, quoting=csv.QUOTE_ALL),
    "pandas.csv": with_pandas,
    "pandas.tsv": partial(with_pandas, sep="\t", index=False),
    "arrow.csv": with_arrow,
    "arrow.tsv": partial(with_arrow, delimiter="\t"),
    "lines.jsonl": partial(with_pandas, method="to_json", orient="records", lines=True),
    **{
        f"{orient}.json": partial(with_pandas, method="to_json", orient=orient)
        for orient in ("columns", "index", "records", "split", "table")
    },
}
PIECES = [*"\",;|\t\r\n \\'=\x00\x1f\x85é", "\r\n", '\\"', "1", "2", "word", "text", "__label__1"]
# After a writer that ends rows in LF, a last CR cannot be told from the end of a Windows line.
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda t: "".join(t).rstrip("\r"))
PLAIN = [(f"the kettle from order {n} was fine", str(n % 2 + 1)) for n in range(6)]


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40)
@given(texts=st.lists(TEXTS, min_size=1, max_size=5), label_first=st.booleans(), pad=st.booleans())
@example(texts=["Two points\n1, the food\n2, the staff"], label_first=True, pad=True)
@example(texts=["first,1\nsecond,2\nthird"], label_first=False, pad=True)
@example(texts=[" spaced", " spaced too"], label_first=True, pad=False)
@example(texts=["'tis", "lone\rreturn", "'quoted'", "'=1"], label_first=False, pad=False)
def test_read_back_exactly(tmp_path_factory, name, texts, label_first, pad):
    rows = PLAIN * pad + [(text, str(n % 2 + 1)) for n, text in enumerate(texts)]
    order = slice(None, None, -1 if label_first else 1)
    path = tmp_path_factory.getbasetemp() / name
    WRITERS[name](path, [row[order] for row in rows], ["text", "label"][order])
    assert read(path)[0] == rows
