import json
import random
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest

import reviewflow
from benchmarks.crashes import Served, repeated_work
from benchmarks.launcher import COPY, Launched
from tests.quick import cli


def launch(command, tmp_path):
    return Launched(["run", "--json", *command.arguments()], tmp_path / "log")


def outcomes(workspace):
    return [run.outcome for run in reviewflow.status(workspace=workspace).runs]


def test_runs_stopped_one_after_another_add_up_to_a_push(command, workspace, tmp_path):
    before, chance, passed = Served.by(workspace), random.Random(0), []
    stops = [
        ("Transform", signal.SIGKILL, -signal.SIGKILL),
        ("Trainer", signal.SIGINT, 130),
        ("Evaluator", signal.SIGKILL, -signal.SIGKILL),
    ]
    for count, (stage, number, status) in enumerate(stops, start=1):
        with launch(command, tmp_path) as run:
            assert run.run_until(stage), run.messages
            run.run_until(seconds=chance.uniform(0, 0.3))
            assert run.stop(number) == status
            assert not run.survivors()
            assert "Traceback" not in run.messages
        assert repeated_work(workspace, passed) == []
        assert Served.by(workspace) == before
        assert outcomes(workspace) == ["pushed", "pushed", *["interrupted"] * count]
        passed = run.entered
    assert repeated_work(workspace, ["Trainer", "next"]) == ["Trainer"], "the check can fail"

    with launch(command, tmp_path) as run:
        assert run.run_until(COPY), run.messages
        second = cli("run", *command.arguments())
        status = reviewflow.status(workspace=workspace)
        assert run.finish() == 0
    assert second.returncode == 4
    assert (status.busy, status.live_version, status.runs[-1].outcome) == (True, 2, "running")
    assert repeated_work(workspace, passed) == []
    assert Served.by(workspace).version == 3


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs can't be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_harms_nothing(command, small_disk, tmp_path):
    workspace = shutil.copytree(command.workspace, small_disk / "workspace")
    command, before = replace(command, workspace=workspace), Served.by(workspace)
    filler = small_disk / "filler"
    for stage in ("Read", "Transform", COPY):
        with launch(command, tmp_path) as run:
            assert run.run_until(stage), run.messages
            with suppress(OSError):
                filler.write_bytes(bytes(shutil.disk_usage(small_disk).total))
            assert run.finish() == 1
        assert "Free some space" in run.messages, (stage, run.messages)
        assert "Traceback" not in run.messages
        assert Served.by(workspace) == before
        assert outcomes(workspace)[:2] == ["pushed", "pushed"]
        filler.unlink()
    with launch(command, tmp_path) as resumed:
        assert resumed.finish() == 0
    assert json.loads(resumed.output)["version"] == 3
    assert repeated_work(workspace, run.entered) == []
