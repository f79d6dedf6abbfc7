"""Writes rows in each format with other people's writers, and reads them back with ours."""

import csv
import gzip
import io
import json
import struct
import tarfile

import google_crc32c
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from reviewflow.corpus.reader import read_corpus
from reviewflow.corpus.settings import DataSettings, LabelSettings

ROWS = [
    ('A fine café film, "really" good.', "pos"),
    ("Dull; slow and far too long.", "neg"),
    ("It’s naïve but charming… and the score is lovely", "pos"),
    ("I walked out after an hour", "neg"),
    ("Worth the £8 that a ticket costs", "pos"),
    ("Nobody in it can act, least of all the dog", "neg"),
]
HEADER = ("text", "label")


def read(*sources, label_map=None, labelled=True, part="train", columns=(), **data):
    """(rows as tuples, summary)."""
    corpus = read_corpus(
        sources,
        DataSettings(**data),
        LabelSettings(map=label_map or {}),
        labelled=labelled,
        part=part,
        columns=columns,
    )
    rows = [tuple(row.values()) for batch in corpus.batches() for row in batch.to_pylist()]
    counts = corpus.summary.rows
    assert (counts.kept, counts.read) == (len(rows), len(rows) + counts.skipped)
    assert counts.skipped == sum(skip.count for skip in corpus.summary.skips)
    return rows, corpus.summary


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def as_csv(rows, header=HEADER, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([header, *rows] if header else rows)
    return text.getvalue()


def records(rows, header=HEADER):
    return [dict(zip(header, row, strict=True)) for row in rows]


def as_jsonl(rows, header=HEADER):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in records(rows, header))


def as_parquet(rows, header=HEADER):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records(rows, header)), sink)
    return sink.getvalue()


def as_xlsx(sheets, first_row=0, first_column=0):
    sink = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(sink, options) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows, first_row):
                sheet.write_row(number, first_column, row)
    return sink.getvalue()


def _field(number, content):
    size, length = len(content), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def framed(record):
    def checked(content):
        crc = google_crc32c.value(content)
        return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    return checked(struct.pack("<Q", len(record))) + checked(record)


def as_tfrecord(rows):
    def entry(name, value):
        return _field(1, _field(1, name.encode()) + _field(2, _field(1, _field(1, value.encode()))))

    return b"".join(framed(_field(1, b"".join(map(entry, HEADER, row)))) for row in rows)


def as_tar(members):
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return sink.getvalue()


FORMATS = {
    "a.csv": as_csv,
    "a.tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "a.csv.gz": lambda rows: gzip.compress(as_csv(rows, delimiter=";").encode()),
    "a.jsonl": as_jsonl,
    "a.json": lambda rows: json.dumps(records(rows), indent=1),
    "a.parquet": as_parquet,
    "a.xlsx": lambda rows: as_xlsx({"Sheet1": [HEADER, *rows]}),
    "a.tfrecord": as_tfrecord,
}
