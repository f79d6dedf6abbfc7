"""Who the page answers, and how it starts and stops."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial
from urllib.parse import urlsplit

import psutil
import pytest

import reviewflow
from reviewflow.cli.commands import ui as ui_command
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.web.background import Job
from tests.web.conftest import running

JSON = {"Content-Type": "application/json"}


def ask(url, path="", body=None, headers=None):
    """(status, text, headers). A path that starts with a slash leaves the key out."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    target = path if path.startswith("/") else parts.path + path
    connection.request("GET" if body is None else "POST", target, body, headers or {})
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


@pytest.fixture
def url(workspace):
    with running(workspace) as url:
        yield url


def test_only_its_own_page_gets_in(url, workspace):
    own, rollback = urlsplit(url).netloc, json.dumps({"version": 1})
    for headers in [
        {"Host": "example.com"},
        {"Host": f"localhost.example.com:{urlsplit(url).port}"},
        {"Origin": "https://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert ask(url, "view/releases", headers=headers)[0] == 403, headers
        assert ask(url, "do/rollback", rollback, JSON | headers)[0] == 403, headers
    for path in ["/", "/view/releases", "/wrong/reports/run-1.html", "/%C3%A9/"]:
        status, text, _ = ask(url, path)
        assert (status, "whole address" in text) == (403, True)
    assert ask(url, "/do/rollback", rollback, JSON)[0] == 403
    assert ask(url, "do/rollback", rollback, {"Content-Type": "text/plain"})[0] == 409
    assert ask(url, "do/rollback")[0] == 405
    assert reviewflow.status(workspace=workspace).live_version == 2

    status, _, headers = ask(url, headers={"Host": "localhost:8600"})
    assert (status, headers["Cache-Control"]) == (200, "no-store")
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert ask(url, "do/rollback", rollback, JSON | {"Origin": f"http://{own}"})[0] == 200
    assert reviewflow.status(workspace=workspace).live_version == 3


@pytest.mark.parametrize(
    ("action", "body", "status", "message"),
    [
        ("promote", "{", 409, "one JSON object"),
        ("promote", '{"run": "last"}', 400, "run: "),
        ("promote", '{"run": 2}', 409, "already live"),
        ("promote", '{"run": 9}', 409, "no run 9"),
        ("canary", '{"run": 1, "percent": 500}', 409, "at most 100%"),
        ("audit/answer", '{"turn": "old", "chosen": [0]}', 409, "Nothing was saved"),
        ("audit/undo", "{}", 409, "left to undo"),
    ],
)
def test_a_bad_action_gets_a_message(trained, action, body, status, message):
    with running(trained.workspace) as url:
        found, text, _ = ask(url, f"do/{action}", body, JSON)
    assert (found, message in text) == (status, True), text


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_binds_loopback_and_ends_with_its_work(trained, ending):
    command = ["-m", "reviewflow.cli", "ui", "--json", f"--workspace={trained.workspace}"]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
        try:
            url, own = json.loads(process.stdout.readline())["url"], psutil.Process(process.pid)
            listening = [one.laddr for one in own.net_connections() if one.status == "LISTEN"]
            assert listening == [("127.0.0.1", urlsplit(url).port)]
            assert "Looking for wrong labels" in ask(url, "view/audit")[1]
            [child] = own.children()
        finally:
            process.send_signal(ending)
        assert process.wait(60) == 0
    assert not child.is_running()


def test_the_browser_is_not_given_the_key_as_an_argument(workspace, monkeypatch):
    opened = []

    def browse(address):
        file = workspace / "reports" / address.rpartition("/")[2]
        opened.append((address, file.read_text(), file.stat().st_mode & 0o077))
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(ui_command, "at_a_desktop", lambda: True)
    monkeypatch.setattr(ui_command.webbrowser, "open", browse)
    ui_command.command(workspace=workspace)
    [(address, content, others)] = opened
    assert (address[:5], "url=http://127.0.0.1:" in content, others) == ("file:", True, 0)
    assert not list(workspace.glob("reports/ui-*"))


def test_bad_arguments_are_refused_at_once(trained, tmp_path):
    with pytest.raises(InputError, match="There is no workspace"):
        reviewflow.ui(workspace=tmp_path)
    with pytest.raises(InputError, match=r"missing\.csv"):
        reviewflow.ui(tmp_path / "missing.csv", workspace=trained.workspace)
    with pytest.raises(InputError, match="no model named 'other'"):
        reviewflow.ui(workspace=trained.workspace, model="other")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        reviewflow.ui(workspace=trained.workspace, port=taken.getsockname()[1])


@pytest.mark.parametrize(
    ("work", "message"),
    [(partial(os._exit, 9), "was killed"), (partial(int, "x"), "unexpected failure: ValueError")],
)
def test_work_that_fails_says_so(work, message):
    job = Job(work)
    with pytest.raises(ReviewflowError, match=message):
        while job.result() is None:
            time.sleep(0.05)
