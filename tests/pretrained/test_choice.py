"""Which encoder a run gets, and how its files arrive."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reviewflow import progress
from reviewflow.errors import SettingsError
from reviewflow.models.pretrained import choice, download
from reviewflow.models.pretrained.checkpoint import FILES
from reviewflow.models.pretrained.language import is_english
from reviewflow.models.pretrained.settings import PretrainedModel
from tests.hub import use_hub
from tests.pretrained.tiny import put_in_cache, write_encoder
from tests.reviews import reviews

COMMIT = "c0ffee" * 6 + "1234"
ENGLISH = [text for text, _ in reviews(200, source="rotten_tomatoes")]
FRENCH = ["Le colis est arrivé en retard", "Tres bon service, je recommande"] * 20


@pytest.mark.parametrize(
    ("texts", "english"),
    [
        (ENGLISH, True),
        (ENGLISH + FRENCH[:4], True),
        (["reset my password", "card declined", "where is the refund 😀"], True),
        (ENGLISH + FRENCH * 2, False),
        (FRENCH, False),
        (["Das ist nicht was ich will", "Die Ware war in Ordnung"], False),
        (["barang bagus, pengiriman cepat", "paket rusak"], False),
        (["这个 app 很好 the best", "정말 최고"], False),
        (["", "12345"], False),
    ],
)
def test_english_is_told_from_other_languages(texts, english):
    assert is_english(texts) == english


@pytest.mark.parametrize(
    ("sample", "rows", "classes", "thorough", "expected"),
    [
        (ENGLISH, 1000, 2, False, [choice.ENGLISH]),
        (FRENCH, 1000, 50, False, [choice.MULTILINGUAL]),
        (ENGLISH, 1000, 50, False, [choice.ENGLISH, choice.ENGLISH_TOPICS]),
        (ENGLISH, 10**5, 50, False, [choice.ENGLISH]),
        (FRENCH, 1000, 2, True, [choice.MULTILINGUAL_LARGER, choice.MULTILINGUAL]),
        (ENGLISH, 10**5, 2, True, [choice.ENGLISH]),
    ],
)
def test_auto_goes_by_the_data(monkeypatch, tmp_path, sample, rows, classes, thorough, expected):
    use_hub(monkeypatch, cache=tmp_path)
    for source in choice.PINNED:
        put_in_cache(tmp_path, source)
    reading = choice.choose(PretrainedModel(thorough=thorough), sample, rows, classes)
    assert list(reading.sources) == expected


class Hub(BaseHTTPRequestHandler):
    """Serves the server's `folder` as the model tiny/bert, after `failures` errors."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        if not self.path.startswith("/tiny/bert/"):
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        if not file.exists():
            return self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        if self.command == "GET" and self.server.failures:
            self.server.failures -= 1
            return self.reply(503, {})
        content = file.read_bytes()
        tag = hashlib.sha256(content).hexdigest()
        return self.reply(200, {"X-Repo-Commit": COMMIT, "ETag": f'"{tag}"'}, content)

    do_GET = do_HEAD

    def reply(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.asked, server.failures = write_encoder(tmp_path / "served"), [], 0
        endpoint = f"http://127.0.0.1:{server.server_port}"
        use_hub(monkeypatch, cache=tmp_path / "cache", endpoint=endpoint, online=True)
        monkeypatch.setattr(download, "_PAUSES_SECONDS", (0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def named(name):
    return choice.choose(PretrainedModel(pretrained=str(name)), [], 0, 2).sources[0]


def test_a_download_is_retried_shown_pinned_and_cached(hub):
    hub.failures, news = 2, []
    with progress.listening(news.append):
        source = named("tiny/bert")
    assert source.revision == COMMIT
    for file in FILES:
        assert (source.folder() / file).read_bytes() == (hub.folder / file).read_bytes()
    assert any(item.fraction == 1 for item in news)
    assert news[-1].finished

    hub.asked.clear()
    assert named("tiny/bert") == source
    assert hub.asked == []


def test_a_hub_that_keeps_failing_is_reported(hub):
    hub.failures = 100
    with pytest.raises(download.UnreachableError, match=r"tiny/bert could not be.*503"):
        named("tiny/bert")


@pytest.mark.parametrize("name", ["tiny/typo", "./no/such/folder"])
def test_a_wrong_name_is_an_error(hub, name):
    with pytest.raises(SettingsError, match="neither a folder nor a model"):
        named(name)


def test_only_safetensors_are_taken(hub):
    (hub.folder / "model.safetensors").rename(hub.folder / "pytorch_model.bin")
    with pytest.raises(SettingsError, match=r"has no model\.safetensors"):
        named("tiny/bert")
    with pytest.raises(SettingsError, match=r"Cannot read .*model\.safetensors"):
        named(hub.folder)


def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(SettingsError, match="'t5'"):
        named("tiny/bert")
    assert not any("safetensors" in path for path in hub.asked)
