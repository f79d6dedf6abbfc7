import socket
import ssl
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

import reviewflow
from reviewflow.errors import InputError, ReviewflowError, SettingsError
from reviewflow.store.database import require_reachable
from reviewflow.store.mysql.login import PASSWORD_VARIABLE, log_in
from tests.ops.databases import PASSWORD, running
from tests.quick import cli, quick_settings
from tests.reviews import reviews, write_csv


def run(data, workspace, url):
    return reviewflow.run(data, workspace=workspace, settings=quick_settings({"metadata.url": url}))


@pytest.mark.parametrize(
    ("url", "error", "message"),
    [
        ("mysql://me@127.0.0.1:{}/runs", ReviewflowError, "Cannot open ML .* refused"),
        ("mysql://me@127.0.0.1:{}/runs?ca=none.pem", SettingsError, "TLS options.*No such file"),
        ("postgresql://me@127.0.0.1:{}/runs", SettingsError, "Use MariaDB"),
        ("mysql://me@127.0.0.1:{}/my-runs", SettingsError, "a NAME like"),
        ("mysql://me@127.0.0.1:x/runs", SettingsError, "bad port"),
        ("mysql://me@127.0.0.1:{}/runs?sslmode=require", SettingsError, "no option 'sslmode'"),
    ],
)
def test_a_mistyped_url_makes_no_workspace(url, error, message, tmp_path):
    data = write_csv(tmp_path / "rows.csv", [("fine", "a")])
    with socket.socket() as unanswered, pytest.raises(error, match=message):
        unanswered.bind(("127.0.0.1", 0))
        run(data, tmp_path / "workspace", url.format(unanswered.getsockname()[1]))
    assert not (tmp_path / "workspace").exists()


def test_the_relay_is_private_and_ends_with_a_killed_process():
    script = """
from reviewflow.store.mysql.relay import relay_to
print(relay_to("mysql://never-asked/runs"), flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        folder = Path(process.stdout.readline()).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        process.kill()
    deadline = time.monotonic() + 30
    while folder.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module", params=["mysql", "mariadb"])
def server(request):
    with running(request.param) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv(PASSWORD_VARIABLE, PASSWORD)
        yield server


@pytest.mark.slow
def test_a_failed_login_names_its_cause(server, monkeypatch):
    with pytest.raises(ReviewflowError, match=r"Access denied .* to database 'other'"):
        require_reachable(server.url("other"))
    monkeypatch.setenv(PASSWORD_VARIABLE, "wrong")
    with pytest.raises(ReviewflowError, match=f"Access denied for user.*{PASSWORD_VARIABLE}"):
        require_reachable(server.url("reviews"))


@pytest.mark.slow
def test_tls_is_used_if_offered_and_checked_if_asked_for(server):
    url = server.url("reviews_tls")
    with log_in(url) as connection:  # Also fails if PyMySQL moves its private socket.
        assert isinstance(connection, ssl.SSLSocket) == (server.kind == "mysql")
    if server.kind == "mariadb":
        with pytest.raises(ReviewflowError, match="SSL is required"):
            log_in(f"{url}?verify_server_cert=0")
        return
    authority = server.data / "ca.pem"
    require_reachable(f"{url}?ca={authority}&verify_server_cert=0")
    for query, cause in [("verify_server_cert=1", "self.signed"), (f"ca={authority}", "mismatch")]:
        with pytest.raises(ReviewflowError, match=f"certificate verify failed.*{cause}"):
            log_in(f"{url}?{query}")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_what_ml_metadatas_own_client_stored_reads_the_same(server):
    from ml_metadata import MetadataStore
    from ml_metadata.proto import ConnectionConfig, ContextType

    from reviewflow.store.database import _server_config

    direct, name = ConnectionConfig(), "나쁨 👍 é \\ '"
    direct.mysql.host, direct.mysql.port = "127.0.0.1", server.port
    direct.mysql.user, direct.mysql.password = "trainer", PASSWORD
    direct.mysql.database = "reviews_old"
    MetadataStore(direct).put_context_type(ContextType(name=name))
    relayed = MetadataStore(_server_config(server.url("reviews_old")))
    assert [kind.name for kind in relayed.get_context_types()] == [name]


@pytest.mark.slow
def test_history_on_a_server(server, tmp_path):
    data, workspace = tmp_path / "data", tmp_path / "workspace"
    names = {"positive": 'it\'s "good" 👍', "negative": "나쁨 \\ 100%"}
    rows = [(text, names[label]) for text, label in reviews(1800)]
    write_csv(data / "1주.csv", rows[:1500])
    url = server.url("reviews", host="localhost")  # C clients take this name to mean no port.

    assert run(data, workspace, url).outcome == "pushed"
    assert run(data, workspace, url).outcome == "unchanged"
    write_csv(data / "2주 👍.csv", rows[1500:])
    assert run(data, workspace, url).version == 2
    assert cli("rollback", "--workspace", workspace).returncode == 0
    status = reviewflow.status(workspace=workspace)
    assert [version.action for version in status.versions] == ["push", "push", "rollback"]
    assert set(status.versions[1].metrics.classes) == set(names.values())
    assert str(data / "2주 👍.csv") in status.runs[1].files

    with pytest.raises(InputError, match="another workspace"):
        run(data, tmp_path / "second", url)
    moved = workspace.rename(tmp_path / "moved")
    assert reviewflow.status(workspace=moved).live_version == 3
    assert not (moved / "metadata.sqlite").exists()
    assert not [
        path for path in moved.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()
    ]
