import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewflow.errors import InputError
from reviewflow.pipeline.runs.command import RunCommand
from reviewflow.pipeline.schedule import system
from reviewflow.pipeline.schedule.policy import JobPolicy
from reviewflow.pipeline.schedule.timetable import Timetable
from tests.quick import cli

AWKWARD = 'it\'s 100% "new" $HOME `x` ; \\\\% %h 리뷰 \\'
NIGHTLY = Timetable.parse("0 3 * * *", "Asia/Seoul")
SECRET = "http://127.0.0.1:9/hooks/s3cret?a=%20"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / AWKWARD
    (folder / AWKWARD).mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def as_cron_reads(entry, halves_backslashes):
    """The shell command in the last line of a crontab."""
    command = entry.splitlines()[-1].split(" ", 5)[5]
    unescaped = {"\\%": "%", "\\\\": "\\" if halves_backslashes else "\\\\", "%": "\0"}
    return re.sub(r"\\.|%", lambda m: unescaped.get(m[0], m[0]), command).partition("\0")[0]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text("a%\\'\" $`;*#-é", min_size=1, max_size=12), halving=st.booleans())
def test_cron_passes_paths_on_unchanged(folder, monkeypatch, name, halving):
    echo = "import json, os, sys; print(json.dumps([os.getcwd(), *sys.argv[1:]]))"
    monkeypatch.setattr(system, "PROGRAM", (sys.executable, "-Sc", echo))
    command = RunCommand([AWKWARD], workspace=name)
    (file,) = system.crontab(command, NIGHTLY, JobPolicy())
    printed = subprocess.check_output(["sh", "-c", as_cron_reads(file.text, halving)])
    where, *arguments = json.loads(printed)
    assert where == str(folder)
    assert arguments[-3:] == [f"--workspace={name}", "--", AWKWARD]


def test_the_printed_crontab_starts_a_job_with_the_same_options(folder):
    (folder / "-rows.csv").write_text("text,label\nfine,a\nawful,b\n")
    options = ["--cron", "@daily", "--print", "crontab", "--label", 'the "stars"', "--timezone=UTC"]
    entry = cli("schedule", *options, "--", "-rows.csv", cwd=folder).stdout
    assert entry.splitlines()[-2] == "CRON_TZ=UTC"
    assert entry.splitlines()[-1].startswith("0 0 * * * cd ")
    done = subprocess.run(["sh", "-c", as_cron_reads(entry, True)], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stdout.startswith("Job 1: Invalid.")
    assert 'the "stars"' in done.stdout


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_reads_paths_unchanged(folder, tmp_path):
    files = system.systemd(RunCommand([AWKWARD]), NIGHTLY, JobPolicy(webhook=SECRET))
    service, timer, _ = (file.write(tmp_path / "units") for file in files)

    def verify(level):
        done = subprocess.run(
            ["systemd-analyze", "verify", "--man=no", service, timer],
            env=os.environ | {"SYSTEMD_LOG_LEVEL": level},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert "reviewflow" not in verify("warning")
    parsed = verify("debug")
    assert re.search(f"WorkingDirectory: {re.escape(str(folder))}/?\n", parsed)
    line = re.search("Command Line: (.*reviewflow.cli.*)", parsed)[1]
    words = shlex.split(re.sub(r"\\([$`])", r"\1", line))
    assert words[-1] == AWKWARD.replace("$", "$$")  # Halved when the command starts.


@pytest.mark.parametrize("translate", [system.crontab, system.systemd])
def test_a_webhook_is_only_in_a_private_file_and_in_no_command(folder, translate):
    files = translate(RunCommand([AWKWARD]), NIGHTLY, JobPolicy(webhook=SECRET))
    paths = [file.write(folder / "out") for file in files]
    (holder,) = [path for path in paths if SECRET in path.read_text()]
    assert stat.S_IMODE(holder.stat().st_mode) == 0o600
    (line,) = [line for line in holder.read_text().splitlines() if SECRET in line]
    assert line.startswith("REVIEWFLOW_WEBHOOK=")


@pytest.mark.parametrize("translate", [system.crontab, system.systemd])
def test_a_line_break_is_refused(folder, translate):
    with pytest.raises(InputError, match="control character"):
        translate(replace(RunCommand([AWKWARD]), workspace="a\nb"), NIGHTLY, JobPolicy())
