import json
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import psutil
import pytest

import reviewflow
from reviewflow import progress
from reviewflow.cli.app import main
from reviewflow.corpus.summary import RowCounts
from reviewflow.errors import DataError
from reviewflow.monitoring.results import Monitored
from reviewflow.pipeline.runs.command import PROGRAM
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.pipeline.schedule import attempt, chat, scheduler, watching, webhook
from reviewflow.pipeline.schedule.policy import JobPolicy
from tests.quick import QUICK_FLAGS, cli

EVERY_SECOND = "* * * * * *"
# Stands in for `reviewflow run`: each start takes the next ending from a file.
FAKE_RUN = """
import json, os, pathlib, signal, subprocess, sys, time
script = pathlib.Path("endings.json")
(status, output), *rest = json.loads(script.read_text())
script.write_text(json.dumps(rest))
if status == "hang":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print(os.getpid(), subprocess.Popen(["sleep", "60"]).pid, file=sys.stderr, flush=True)
    time.sleep(60)
if status < 0:
    os.kill(os.getpid(), -status)
print(output)
print("Error: the cause", os.environ.get("REVIEWFLOW_WEBHOOK", ""), end="", file=sys.stderr)
sys.exit(status)
"""


def verdict(outcome):
    result = RunResult.model_validate(
        dict.fromkeys(["run", "version", "accuracy", "report", "pretrained"])
        | {key: [] for key in ("reasons", "notes", "set_aside", "waiting")}
        | {"outcome": outcome, "live_version": 7, "seconds": {}}
        | {"rows": RowCounts(read=0, kept=0, skipped=0)}
    )
    return result.exit_status, result.model_dump_json()


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Schedules jobs that end as told. Gives the result, the jobs and the log's lines."""
    monkeypatch.chdir(tmp_path)
    for module in (scheduler, watching):
        monkeypatch.setattr(module, "PROGRAM", (sys.executable, "-Sc", FAKE_RUN))
    monkeypatch.setattr(attempt, "_GRACE_SECONDS", 0.2)

    def play(
        endings, cron=None, *, max_jobs=None, stop=None, data=tmp_path, monitor=False, **policy
    ):
        (tmp_path / "endings.json").write_text(json.dumps(endings))
        jobs, log = [], []
        with progress.listening(lambda event: log.append(event.detail)):
            result = reviewflow.schedule(
                data,
                cron,
                monitor=monitor,
                policy=JobPolicy(**{"backoff_seconds": 0.01} | policy),
                max_jobs=max_jobs,
                on_job=jobs.append,
                stop=stop,
            )
        return result, jobs, log

    return play


@pytest.fixture
def receiver():
    """A webhook on loopback, which answers with its `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.do_GET()

        def do_GET(self):
            self.send_response_only(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.status = [], 204
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def have_ended(pids):
    processes = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    for _ in range(100):
        _, processes = psutil.wait_procs(processes, timeout=0.1)
        if all(process.status() == psutil.STATUS_ZOMBIE for process in processes):
            return True
    return False


def watched(drifted):
    found = Monitored(
        name="reviews",
        version=7,
        rows=1200,
        drifted=drifted,
        new_share=0.1 * drifted,
        examples=["a customer's words"],
        new_words=[{"word": "customer", "share": 0.1, "known_share": 0}],
    )
    return 0, found.model_dump_json()


def test_a_job_that_only_watches_posts_alarms_and_failures_but_no_text(play, receiver):
    endings = [watched(False), watched(True), (2, "")]
    _, jobs, _ = play(
        endings, EVERY_SECOND, max_jobs=3, data=[], monitor=True, webhook=receiver.url
    )
    assert [job.outcome for job in jobs] == ["steady", "drifted", "invalid"]
    assert [body["text"] for body in receiver.bodies] == [
        "reviewflow reviews: Traffic has drifted in 1,200 texts. About 10% are new.",
        "reviewflow reviews: The traffic was not checked: invalid.",
    ]
    assert "customer" not in json.dumps(receiver.bodies)


def test_a_job_watches_and_then_trains(play, receiver):
    _, (job,), _ = play([watched(True), verdict("pushed")], monitor=True, webhook=receiver.url)
    assert (job.outcome, job.monitor.drifted) == ("pushed", True)
    assert [body["outcome"] for body in receiver.bodies] == ["drifted", "pushed"]


def test_the_real_monitor_raises_the_alarm(trained, receiver, tmp_path):
    file = tmp_path / "tickets.csv"
    file.write_text("\n".join(["text", *(f"Where is parcel {n}?" for n in range(50))]))
    options = [f"--monitor-data={file}", f"--workspace={trained.workspace}"]
    done = cli("schedule", "--once", *options, f"--webhook={receiver.url}")
    assert (done.returncode, done.stdout[:26]) == (0, "Job 1: Traffic has drifted"), done.stderr
    assert receiver.bodies[0]["monitor"]["rows"] == 50
    crontab = cli("schedule", "--cron=@daily", "--print=crontab", *options).stdout
    assert f"--monitor --monitor-since=1d {options[0]}" in crontab


def test_failures_are_retried_with_doubling_waits(play):
    _, (job,), log = play([(1, ""), (4, ""), (-9, ""), verdict("pushed")], retries=5)
    assert (job.outcome, job.attempts, job.error) == ("pushed", 4, None)
    assert [line.split()[-2] for line in log if "again" in line] == ["0.01", "0.02", "0.04"]


@pytest.mark.parametrize(
    ("ending", "outcome", "attempts", "status"),
    [
        (verdict("refused"), "refused", 1, 3),
        (verdict("unchanged"), "unchanged", 1, 0),
        ((2, ""), "invalid", 1, 2),
        ((1, ""), "failed", 3, 1),
        ((0, "no result"), "failed", 3, 1),
        ((4, ""), "busy", 3, 4),
    ],
)
def test_only_what_may_do_better_is_retried(play, ending, outcome, attempts, status):
    result, (job,), _ = play([ending] * 9)
    assert (job.outcome, job.attempts, result.exit_status) == (outcome, attempts, status)


def test_a_timeout_ends_the_whole_process_group(play):
    _, (job,), log = play([("hang", "")], timeout_seconds=1, retries=0)
    assert job.outcome == "timeout"
    assert have_ended(map(int, log[0].split()))


def test_it_outlives_a_failure_and_a_webhook_that_errs(play, receiver, monkeypatch):
    monkeypatch.setenv("REVIEWFLOW_WEBHOOK", receiver.url)
    receiver.status = 500
    endings = [(1, ""), verdict("pushed")]
    result, jobs, log = play(endings, EVERY_SECOND, max_jobs=2, retries=0, webhook=receiver.url)
    assert (result.jobs, result.exit_status) == (2, 0)
    assert all(one.finished < other.started for one, other in pairwise(jobs))
    failed, pushed = receiver.bodies
    assert (failed["outcome"], failed["error"].strip()) == ("failed", "the cause")
    assert pushed["text"] == "reviewflow reviews: pushed. Version 7 is live."
    assert "The webhook was not told of job 1: it answered 500." in log
    assert "s3cret" not in repr([log, receiver.bodies, JobPolicy(webhook=receiver.url)])


@pytest.mark.parametrize(
    ("url", "form"),
    [
        ("https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t", "google-chat"),
        ("https://hooks.slack.com/services/T/B/x", "slack"),
        ("https://hooks.slack.com/triggers/T/1/x", "json"),
        ("https://discord.com/api/webhooks/1/x?thread_id=2", "discord"),
        ("https://canary.discordapp.com/api/webhooks/1/x/slack", "slack"),
        ("https://firm.webhook.office.com/webhookb2/x", "teams"),
        ("https://prod-7.westus.logic.azure.com:443/workflows/x/triggers/manual", "teams"),
        ("https://a.b.environment.api.powerplatform.com:443/powerautomate/x", "teams"),
        ("https://chat.googleapis.com.example/hook", "json"),
        ("https://example.org/x.logic.azure.com/discord.com/", "json"),
    ],
)
def test_a_chat_service_is_known_by_its_url(url, form):
    assert chat.format_for(url) == form


def test_each_chat_service_gets_its_own_form_with_the_name_as_text(play, receiver, tmp_path):
    (tmp_path / "reviewflow.toml").write_text('name = "my-__shop__"')
    for form in ("google-chat", "slack", "discord", "teams"):
        play([verdict("pushed")], webhook=receiver.url, webhook_format=form)
    google, slack, discord, teams = receiver.bodies
    line = "reviewflow `my-__shop__`: pushed. Version 7 is live."
    assert google == slack == {"text": line}  # Google Chat refuses any key that it doesn't know.
    assert discord == {"content": line, "allowed_mentions": {"parse": []}}
    (attachment,) = teams["attachments"]
    assert (teams["type"], teams["outcome"]) == ("message", "pushed")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    (block,) = attachment["content"]["body"]
    assert block["inlines"] == [{"type": "TextRun", "text": line.replace("`", "")}]
    assert "--webhook-format=teams" in JobPolicy(webhook_format="teams").arguments()


def test_a_dead_or_silent_webhook_is_given_up_without_naming_it():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/s3cret"
        assert webhook.post(url, {}) == "ConnectionError"
        listener.listen()
        assert webhook.post(url, {}, timeout_seconds=0.2) == "no answer in 0.2 seconds"


def test_stopping_cuts_a_backoff_short(play):
    stop = threading.Event()
    with progress.listening(lambda event: "again" in event.detail and stop.set()):
        result, (job,), _ = play([(1, "")] * 2, stop=stop, backoff_seconds=3600)
    assert (result.stopped, job.attempts) == (True, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cron", "61 * * * *"], "bad minute"),
        ([], "--cron"),
        (["--once", "--cron", "@daily"], "--once"),
        (["--cron", "@yearly", "--set", "gate.tolerence=1"], "gate.tolerance"),
        (["--cron", "@yearly", "--preset", "nothing"], "no preset"),
        (["--cron", "@yearly", "--eval", "missing.csv"], "missing.csv"),
        (["--cron", "@yearly", "--timeout", "nan"], "--timeout"),
        (["--cron", "@yearly", "--retries", "-1"], "--retries"),
        (["--cron", "@yearly", "--max-jobs", "0"], "--max-jobs"),
        (["--cron", "@yearly", "--webhook", "file:///s3cret"], "webhook"),
    ],
)
def test_bad_usage_is_refused_at_once(arguments, message, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit, match="2"):
        main(["schedule", ".", *arguments])
    printed = capsys.readouterr().err
    assert message in printed
    assert "s3cret" not in printed
    assert not list(tmp_path.iterdir())


def test_under_cron_even_a_bad_setting_reaches_the_webhook(receiver, tmp_path):
    done = cli("schedule", ".", "--once", "--set=gate.x=1", "--webhook", receiver.url, cwd=tmp_path)
    assert done.returncode == 2
    assert "no setting gate.x" in receiver.bodies[0]["error"]


@pytest.mark.parametrize(
    ("printed", "sent"),
    [
        (f"Error: {DataError('Row 2 is bad.', 'private words')}", "Row 2 is bad."),
        ("KeyError: 'private words'", "The run ended with status 1. See the scheduler's log."),
    ],
)
def test_the_webhook_gets_no_quoted_text(receiver, tmp_path, monkeypatch, printed, sent):
    monkeypatch.setattr(scheduler, "PROGRAM", (sys.executable, "-c", f"exit({printed!r})"))
    reviewflow.schedule(tmp_path, None, policy=JobPolicy(retries=0, webhook=receiver.url))
    assert receiver.bodies[0]["error"] == sent


def test_an_unavailable_download_is_tried_again_and_a_missing_one_is_not(receiver, tmp_path):
    command = reviewflow.RunCommand(f"{receiver.url}.csv", tmp_path / "workspace")
    for receiver.status, outcome, attempts in [(503, "failed", 2), (404, "invalid", 1)]:
        job = reviewflow.schedule(
            command, None, policy=JobPolicy(retries=1, backoff_seconds=0)
        ).last
        assert (job.outcome, job.attempts) == (outcome, attempts)


@pytest.mark.parametrize(
    ("number", "cron", "cue", "outcomes"),
    [
        (signal.SIGINT, "@yearly", "next job", []),
        (signal.SIGTERM, EVERY_SECOND, "rows", ["stopped"]),
    ],
)
def test_a_signal_stops_it_and_its_job(data, workspace, number, cron, cue, outcomes):
    arguments = ["schedule", data, "--cron", cron, "--workspace", workspace, "--json", *QUICK_FLAGS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PROGRAM, *arguments], **pipes) as process:
        assert any(cue in line for line in process.stderr)
        children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(number)
        output, messages = process.communicate(timeout=60)
    assert process.returncode == 0, messages
    assert [json.loads(line)["outcome"] for line in output.splitlines()] == outcomes
    assert have_ended(children)
    status = reviewflow.status(workspace=workspace)
    assert (status.busy, status.live_version) == (False, 2)
