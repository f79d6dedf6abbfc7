import socket

import pytest

import reviewflow
from reviewflow.errors import InputError, ReviewflowError, SettingsError
from reviewflow.store.database import PASSWORD_VARIABLE
from tests.ops.mariadb import PASSWORD, mariadb
from tests.quick import quick_settings
from tests.reviews import reviews, write_csv


def run(data, workspace, url):
    return reviewflow.run(data, workspace=workspace, settings=quick_settings({"metadata.url": url}))


@pytest.mark.parametrize(
    ("url", "error", "message"),
    [
        ("mysql://me@127.0.0.1:{}/runs", ReviewflowError, "Cannot open ML Metadata"),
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


@pytest.mark.slow
def test_history_on_mariadb(tmp_path, monkeypatch):
    data, workspace = tmp_path / "data", tmp_path / "workspace"
    names = {"positive": 'it\'s "good" 👍', "negative": "나쁨 \\ 100%"}
    rows = [(text, names[label]) for text, label in reviews(1800)]
    write_csv(data / "1주.csv", rows[:1500])
    with mariadb() as server:
        url = server + "reviews"
        monkeypatch.setenv(PASSWORD_VARIABLE, "wrong")
        with pytest.raises(ReviewflowError, match="Cannot open ML Metadata"):
            run(data, workspace, url)
        monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
        with pytest.raises(ReviewflowError, match="Cannot open ML Metadata"):
            run(data, workspace, f"{url}?verify_server_cert=1")  # This server has no TLS.

        assert run(data, workspace, url).outcome == "pushed"
        assert run(data, workspace, url).outcome == "unchanged"
        write_csv(data / "2주 👍.csv", rows[1500:])
        assert run(data, workspace, url).version == 2
        reviewflow.rollback(workspace=workspace)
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
    with pytest.raises(ReviewflowError, match="Cannot open ML Metadata"):
        reviewflow.status(workspace=moved)
