"""Whatever the csv module, pandas or Arrow writes is read back exactly."""

import csv
from functools import partial

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import csv as arrow_csv

from reviewflow.errors import DataError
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
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
PLAIN = [(f"the kettle from order {n} was fine", str(n % 2 + 1)) for n in range(6)]


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40)
@given(texts=st.lists(TEXTS, min_size=1, max_size=5), label_first=st.booleans(), pad=st.booleans())
@example(texts=["Two points\n1, the food\n2, the staff"], label_first=True, pad=True)
@example(texts=["first,1\nsecond,2\nthird"], label_first=False, pad=True)
@example(texts=[" spaced", " spaced too"], label_first=True, pad=False)
@example(texts=["'tis", "lone\rreturn", "'quoted'", "'=1"], label_first=False, pad=False)
@example(texts=["ends in a return\r"], label_first=False, pad=True)
@example(texts=["ends in a return\r", "so, quoted\r"], label_first=True, pad=True)
def test_read_back_exactly(tmp_path_factory, name, texts, label_first, pad):
    rows = PLAIN * pad + [(text, str(n % 2 + 1)) for n, text in enumerate(texts)]
    order = slice(None, None, -1 if label_first else 1)
    path = tmp_path_factory.getbasetemp() / name
    WRITERS[name](path, [row[order] for row in rows], ["text", "label"][order])
    # A bare CR before the LF is byte for byte a Windows line, which no reader can tell from it.
    bare = name.startswith("pandas") and label_first
    written = path.read_bytes()
    assert read(path)[0] == [
        (text.rstrip("\r") if bare and f"{text}\n".encode() in written else text, label)
        for text, label in rows
    ]


def row_like(separator, count):
    return f"{separator}1\n".join(f"point {n}" for n in range(count))


@pytest.mark.parametrize(("kind", "separator", "count"), [("tsv", "\t", 3), ("csv", ",", 30)])
def test_quoted_lines_that_look_like_rows(tmp_path, kind, separator, count):
    def written(writer, *texts):
        rows = [*PLAIN, *((text, "1") for text in texts)]
        path = tmp_path / f"a.{kind}"
        writer(path, rows, ["text", "label"])
        return path, rows

    lines = row_like(separator, count)
    pandas = partial(with_pandas, sep=separator, index=False)
    for writer, texts in [
        (partial(with_csv, delimiter=separator), [lines]),
        (partial(with_arrow, delimiter=separator), [lines]),
        (pandas, [f'{lines} is "fine"']),
        (pandas, [lines, f"one{separator} two"]),
        (pandas, ["A list\n" * (count // 3) + lines]),
    ]:
        path, rows = written(writer, *texts)
        assert read(path)[0] == rows
    # Unquoted rows with two stray quotes give these very bytes too.
    path, rows = written(pandas, lines)
    with pytest.raises(DataError, match=r"data\.quoted=true.*data\.quoted=false"):
        read(path)
    assert read(path, quoted=True)[0] == rows
