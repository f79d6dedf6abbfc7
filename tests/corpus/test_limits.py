"""Input past a limit is refused, under a cap on memory and CPU time."""

import gzip
import io
import json
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from reviewflow.errors import DataError
from tests.corpus.files import ROWS, as_csv, as_jsonl, as_tar, put, read

CAPPED = """
import json, resource, sys
from tests.corpus.files import read
from reviewflow.errors import DataError

resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
messages = []
for path in sys.argv[1:]:
    try:
        messages.append(str(read(path)[1].rows))
    except DataError as error:
        messages.append(str(error))
print(json.dumps(messages))
"""


def zip_bomb(member):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "a")
        archive.infolist()[0].file_size = 3_000_000_000
    return sink.getvalue()


def far_cell():
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    return sink.getvalue()


def repeated_entry():
    sink = io.BytesIO()
    texts = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["word " * 180_000])
    table = pa.table({"text": texts, "label": np.zeros(100_000, np.int8)})
    pq.write_table(table, sink, store_schema=False, write_statistics=False)
    return sink.getvalue()


def test_refusals_under_a_cap(tmp_path, pytestconfig):
    nested = "[" * 100_000
    cases = {
        "bomb.csv.gz": (gzip.compress(b"a,1\n" * 2_500_000) * 1000, "times its size"),
        "bomb.zip": (zip_bomb("a.csv"), "times its size"),
        "bomb.xlsx": (zip_bomb("[Content_Types].xml"), "times its size"),
        "bomb.npz": (zip_bomb("x.npy"), "times its size"),
        "bomb.parquet": (repeated_entry(), "times its size"),
        "far.xlsx": (far_cell(), "limit of 30,000,000 cells"),
        "text.csv": (as_csv([*ROWS, ("a, " * 400_000, "pos")]), "row 8: the text is longer"),
        "line.csv": ("text,label\n" + "a" * 17_000_000, "row 2: longer than the limit"),
        "wide.csv": ("a," * 1_000_000 + "\n", "limit of 20,000 columns"),
        "classes.csv": (as_csv(("a", n) for n in range(9000)), "limit of 2,000 classes"),
        "quotes.csv": (as_csv(ROWS * 200) + 'a","b\n' * 100_000, "quote"),
        "deep.json": (nested, "100 levels"),
        "deep-object.json": ('{"a":' * 100_000, "100 levels"),
        "deep.jsonl": (as_jsonl(ROWS) + f'{{"a": {nested[:101]}{"]" * 101}}}', "row 7: JSON nest"),
    }
    paths = [put(tmp_path / name, content) for name, (content, _) in cases.items()]
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED, *paths], cwd=pytestconfig.rootpath
    )
    for (name, (_, cause)), message in zip(cases.items(), json.loads(output), strict=True):
        assert name in message
        assert cause in message


def test_a_text_at_the_limit_is_read_whole(tmp_path):
    rows = [*ROWS, ("ab,\n" * 250_000, "pos")]
    assert read(put(tmp_path / "a.csv", as_csv(rows)))[0] == rows


@pytest.mark.parametrize("member", ["../out.csv", "a/../../out.csv", "{folder}/out.csv"])
def test_archive_members_cannot_point_outside(tmp_path, member):
    path = put(tmp_path / "in/a.tgz", as_tar({member.format(folder=tmp_path): as_csv(ROWS)}))
    with pytest.raises(DataError, match="points outside"):
        read(path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_a_link_in_an_archive_is_not_followed(tmp_path):
    link = tarfile.TarInfo("a.csv")
    link.type, link.linkname = tarfile.SYMTYPE, str(put(tmp_path / "private.csv", as_csv(ROWS)))
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(link)
    with pytest.raises(DataError, match="no data files"):
        read(tmp_path / "a.tar")
