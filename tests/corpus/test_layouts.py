"""Folders, archives, globs and URLs."""

import hashlib
import http.server
import io
import subprocess
import sys
import threading
import zipfile

import pytest

from reviewflow.corpus.discovery import download
from reviewflow.corpus.discovery.sources import data_files, is_one_dataset, resolve_sources
from reviewflow.errors import DataError, UnavailableError
from tests.corpus.files import ROWS, as_csv, as_parquet, as_tar, put, read

CSV = as_csv(ROWS)
LINES = "a first line, short\nthen a second one\nand a third\n"
ACL_IMDB = {
    "aclImdb/README": "About the data",
    "aclImdb/imdb.vocab": "the\nand\n",
    "aclImdb/train/labeledBow.feat": "9 0:9 1:1\n",
    "aclImdb/train/urls_pos.txt": "a\nb\n",
    "aclImdb/train/neg/0_3.txt": "Bad\x85really",
    "aclImdb/train/pos/0_9.txt": "Good<br />\tfilm",
    "aclImdb/train/unsup/0_0.txt": "Unrated",
    "aclImdb/test/neg/0_2.txt": "Worse",
    "aclImdb/test/pos/0_10.txt": "Better",
}


def tree(folder, files):
    for name, content in files.items():
        put(folder / name, content)
    return folder


def as_zip(files):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return sink.getvalue()


@pytest.mark.parametrize("source", ["aclImdb", "acl.tar.gz", "acl.zip"])
def test_acl_imdb_has_three_parts(tmp_path, source):
    tree(tmp_path, ACL_IMDB | {"acl.tar.gz": as_tar(ACL_IMDB), "acl.zip": as_zip(ACL_IMDB)})
    path = tmp_path / source
    assert read(path)[0] == [("Bad\x85really", "neg"), ("Good<br />\tfilm", "pos")]
    assert read(path, part="test")[0] == [("Worse", "neg"), ("Better", "pos")]
    assert read(path, part="unsup", labelled=False)[0] == [("Unrated",)]


def test_a_folder_within_acl_imdb(tmp_path):
    root = tree(tmp_path, ACL_IMDB) / "aclImdb"
    assert read(root / "train")[1].labels == {"neg": 1, "pos": 1}
    assert read(root / "test", part="test")[0] == [("Worse", "neg"), ("Better", "pos")]
    assert read(root / "test/pos", root / "test/neg")[1].labels == {"neg": 1, "pos": 1}
    assert read(f"{root}/test/*/*.txt")[1].labels == {"neg": 1, "pos": 1}
    with pytest.raises(DataError, match="looks like labels"):
        read(root / "train/unsup")


def test_newsgroups(tmp_path):
    post = "From: someone\nSubject: Re: this, that\n\n\tHello,\n\tthere\nI was in the café again.\n"
    groups = ["alt.atheism", "sci.med"]
    files = {
        f"20news-bydate-{p}/{g}/{n}": post
        for p in ("train", "test")
        for g in groups
        for n in (7, 8)
    }
    files["20news-bydate-train/sci.med/8"] = post.encode("latin-1")
    rows, _ = read(tree(tmp_path, files))
    assert rows == [(post[:-1], group) for group in groups for _ in range(2)]


@pytest.mark.parametrize("names", [("rt-polarity.neg", "rt-polarity.pos"), ("neg.txt", "pos.txt")])
def test_a_file_per_class(tmp_path, names):
    tree(tmp_path, dict.fromkeys(names, LINES + "\n") | {"README.md": "About\nthis\n"})
    expected = [(line, label) for label in ("neg", "pos") for line in LINES.splitlines()]
    assert read(tmp_path)[0] == read(*(tmp_path / name for name in names))[0] == expected


TEXTS = "".join(f"{text}\n" for text, _ in ROWS)
LABELS = "".join(f"{label}\n" for _, label in ROWS)
NUMBERED = [(n, *row) for n, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    "files",
    [
        {"train_text.txt": TEXTS, "train_labels.txt": LABELS},
        {"reviews.txt": TEXTS, "labels.txt": LABELS},
        {"train.txt": TEXTS, "train.label": LABELS},
        {
            "X.parquet": as_parquet([row[:1] for row in ROWS], ["body"]),
            "y.parquet": as_parquet([row[1:] for row in ROWS], ["verdict"]),
        },
        {"seq.in": TEXTS, "label": LABELS},
        {
            "X_train.csv": as_csv([row[:2] for row in NUMBERED], ("", "0")),
            "y_train.csv": as_csv([row[::2] for row in NUMBERED], ("", "0")),
        },
        {
            "texts.csv": as_csv([row[:2] for row in NUMBERED], ("id", "review")),
            "labels.csv": as_csv([row[::2] for row in NUMBERED], ("id", "sentiment")),
        },
    ],
)
def test_paired_files(tmp_path, files):
    assert is_one_dataset(tree(tmp_path, files))
    assert read(tmp_path)[0] == read(*(tmp_path / name for name in files))[0] == ROWS
    assert read(tmp_path, labelled=False)[0] == [(text,) for text, _ in ROWS]


def test_pairs_come_in_parts(tmp_path):
    files = {"train_text.txt": TEXTS, "train_labels.txt": LABELS, "mapping.txt": "0\tneg\n"}
    tree(tmp_path, files | {"test_text.txt": "One\n\nThree\n", "test_labels.txt": "a\nb\na\n"})
    assert read(tmp_path)[0] == ROWS
    assert read(tmp_path, part="test")[0] == [("One", "a"), ("", "b"), ("Three", "a")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"text.txt": TEXTS, "labels.txt": LABELS + "pos\n"},
            "labels.txt goes on alone from row 7",
        ),
        ({"text.txt": TEXTS, "labels.txt": ""}, "text.txt goes on alone from row 1"),
        ({"films.txt": TEXTS, "verdicts.txt": LABELS}, "either the texts of one class, or"),
        ({"x.csv": "id,text\n1,a\n2,b\n", "y.csv": "id,label\n2,a\n1,b\n"}, "same order"),
    ],
)
def test_files_that_may_not_pair_up_are_refused(tmp_path, files, cause):
    with pytest.raises(DataError, match=cause):
        read(tree(tmp_path, files))


def test_an_archive_of_tables_has_parts(tmp_path):
    files = {"ag/classes.txt": "a\nb\n", "ag/train.csv": CSV, "ag/test.csv": as_csv(ROWS[:2])}
    path = put(tmp_path / "ag.tgz", as_tar(files))
    assert (read(path)[0], read(path, part="test")[0]) == (ROWS, ROWS[:2])


@pytest.mark.parametrize(
    ("files", "whole"),
    [
        ({"pos/1.txt": "Good", "neg/1.txt": "Bad"}, True),
        ({"0/1.txt": LINES, "0/2.txt": LINES, "1/1.txt": LINES, "1/2.txt": LINES}, True),
        ({"pos.txt": LINES, "neg.txt": LINES}, True),
        ({"train/a.csv": CSV, "test/a.csv": CSV}, True),
        ({"a.csv": CSV}, False),
        ({"train.csv": CSV, "test.csv": CSV}, False),
        (
            {"a.txt": as_csv(ROWS, delimiter="\t"), "b.txt": as_csv(ROWS, None, delimiter="\t")},
            False,
        ),
        (
            {"batch1.txt": "__label__a One\n__label__b Two\n", "batch2.txt": "__label__a One\n"},
            False,
        ),
        ({"1/a.txt": CSV, "2/a.txt": CSV}, False),
        ({"2024-01/pos/1.txt": "Good", "2024-01/neg/1.txt": "Bad"}, False),
        ({f"2024-0{n}/{label}/1.txt": "Fine" for n in (1, 2) for label in ("a", "b")}, False),
        ({f"{n}/{label}.txt": LINES for n in (1, 2) for label in ("neg", "pos")}, False),
    ],
)
def test_datasets_are_told_from_folders_of_spans(tmp_path, files, whole):
    assert is_one_dataset(tree(tmp_path, files)) is whole
    assert len(read(tmp_path)[1].labels) == 2


def test_two_levels_of_folders_are_not_guessed_at(tmp_path):
    tree(tmp_path, {f"{a}/{b}/1.txt": "Fine" for a in ("neg", "pos") for b in ("fake", "true")})
    with pytest.raises(DataError, match="two levels"):
        read(tmp_path)


def test_what_is_not_data_is_left_out(tmp_path):
    others = [".a.csv", ".git/a", "~$a.xlsx", "b.csv.part", "b.tmp", "ReadMe.txt", "_SUCCESS"]
    tree(tmp_path, dict.fromkeys(["b/2.csv", "a.csv", "out/workspace.json", *others], CSV))
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert data_files(tmp_path) == [tmp_path / "a.csv", tmp_path / "b/2.csv"]


def test_each_file_is_read_once(tmp_path):
    tree(tmp_path, {"a/1.csv": CSV, "a/2[x].csv": CSV})
    assert read(f"{tmp_path}/**")[0] == ROWS * 2
    assert read(tmp_path / "a/2[x].csv", f"{tmp_path}/a/*.csv")[0] == ROWS * 2


def test_a_misspelt_name(tmp_path):
    put(tmp_path / "reviews.csv", CSV)
    with pytest.raises(DataError, match=r"Did you mean .*reviews\.csv"):
        resolve_sources([tmp_path / "review.csv"])


def test_looking_at_sources_imports_nothing_heavy():
    code = "import sys, reviewflow.corpus.discovery.sources\n"
    code += "print({'pyarrow', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "_WAITS_SECONDS", (0, 0))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            tag = hashlib.sha256(site.body).hexdigest()
            fresh = self.headers["If-None-Match"] == tag
            usual = 404 if "missing" in self.path else 304 if fresh else 200
            site.answers.append(site.failures.pop() if site.failures else usual)
            if "slow" in self.path:
                self.rfile.read()  # until the client gives up
                return
            self.send_response(site.answers[-1])
            self.send_header("ETag", tag)
            self.send_header("Content-Length", str(len(site.body) + ("cut" in self.path)))
            self.end_headers()
            self.wfile.write(b"" if fresh else site.body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.body, site.answers, site.url = CSV.encode(), [], f"http://127.0.0.1:{site.server_port}"
        site.failures = []
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


def test_a_url_is_cached_by_content(tmp_path, server):
    url = f"{server.url}/data/a.csv?version=1"
    [first] = resolve_sources([url], tmp_path)
    assert resolve_sources([url], tmp_path) == [first]
    assert (read(first)[0], server.answers) == (ROWS, [200, 304])
    server.body = as_csv(ROWS[:2]).encode()
    [second] = resolve_sources([url], tmp_path)
    assert (read(second)[0], first.exists()) == (ROWS[:2], False)


def test_a_busy_server_is_asked_again(tmp_path, server):
    server.failures = [429, 503]
    [path] = resolve_sources([f"{server.url}/a.csv"], tmp_path)
    assert (read(path)[0], server.answers) == (ROWS, [503, 429, 200])


@pytest.mark.parametrize(("name", "cause"), [("a.csv", "503"), ("slow.csv", "in time")])
def test_a_server_that_stays_down_is_not_bad_input(tmp_path, server, monkeypatch, name, cause):
    if name == "slow.csv":
        monkeypatch.setattr(download, "_TIMEOUT_SECONDS", (10, 0.05))
    server.failures = [503] * 3
    with pytest.raises(UnavailableError, match=f"{cause}.* 3 attempts") as failure:
        resolve_sources([f"{server.url}/{name}"], tmp_path)
    assert failure.value.exit_status == 1


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [("missing.csv", DataError, "404"), ("cut.csv", UnavailableError, "broke")],
)
def test_a_failed_download_keeps_nothing_and_hides_secrets(tmp_path, server, name, error, cause):
    with pytest.raises(error, match=cause) as failure:
        resolve_sources([f"{server.url.replace('//', '//me:secret@')}/{name}?key=secret"], tmp_path)
    assert "secret" not in str(failure.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
