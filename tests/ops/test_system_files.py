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


def jobs_of(crontab):
    """Each job's line, and the variables that hold for it."""
    variables = {}
    for line in crontab.splitlines():
        if assignment := re.fullmatch(r'(\w+)="?(.*?)"?', line):
            variables[assignment[1]] = assignment[2]
        elif not line.startswith("#"):
            yield line, {name: value for name, value in variables.items() if value}


def as_cron_reads(entry, halves_backslashes):
    """The shell command of a crontab's one job."""
    ((line, _),) = jobs_of(entry)
    command = line.split(" ", 5)[5]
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
    ((line, variables),) = jobs_of(entry)
    assert variables == {"CRON_TZ": "UTC"}
    assert line.startswith("0 0 * * * cd ")
    done = subprocess.run(["sh", "-c", as_cron_reads(entry, True)], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stdout.startswith("Job 1: Invalid.")
    assert 'the "stars"' in done.stdout


def test_our_variables_do_not_reach_the_users_later_lines(folder):
    (file,) = system.crontab(RunCommand([AWKWARD]), NIGHTLY, JobPolicy(webhook=SECRET))
    ours, theirs = (variables for _, variables in jobs_of(file.text + "0 4 * * * backup\n"))
    assert ours == {"CRON_TZ": "Asia/Seoul", "REVIEWFLOW_WEBHOOK": SECRET}
    assert theirs == {}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("installed_in", ["plain 100% $HOME", AWKWARD])
def test_systemd_reads_paths_unchanged(folder, tmp_path, monkeypatch, installed_in):
    program = tmp_path / "programs" / installed_in / "echo"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    program.chmod(0o755)
    monkeypatch.setattr(system, "PROGRAM", (str(program), "reviewflow.cli"))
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
    first, *rest = shlex.split(re.sub(r"\\([$`])", r"\1", line))
    # systemd halves the dollars of arguments when the command starts.
    got = subprocess.check_output([first, *(word.replace("$$", "$") for word in rest)], text=True)
    assert (got.splitlines()[0], got.splitlines()[-1]) == ("reviewflow.cli", AWKWARD)
    assert "$" not in "".join(rest).replace("$$", "")
    for relation in ("Wants", "After"):
        assert f"{relation}: network-online.target" in parsed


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
