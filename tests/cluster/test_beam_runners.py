"""The data components give the in-process results on other Beam runners."""

import shutil

import psutil
import pytest

from tests.cluster.flink import TASK_MANAGERS, running_flink
from tests.cluster.outcomes import differences, two_weeks

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def in_process(tmp_path_factory):
    return two_weeks(tmp_path_factory.mktemp("in-process"))


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    if not (shutil.which("java") and shutil.which("mvn")):
        pytest.skip("Flink needs Java 17 and Maven")
    with running_flink(tmp_path_factory.mktemp("flink")) as cluster:
        yield cluster


def test_two_worker_processes(in_process, tmp_path):
    options = ["--direct_num_workers=2", "--direct_running_mode=multi_processing"]
    assert differences(in_process, two_weeks(tmp_path, **{"beam.options": options})) == []
    children = psutil.Process().children(True)
    assert not [child for child in children if "sdk_worker" in str(child.cmdline())]


def test_flink_with_two_task_managers(in_process, flink, tmp_path):
    overrides = {"beam.options": flink.beam_options, "artifacts.url": str(tmp_path / "shared")}
    assert differences(in_process, two_weeks(tmp_path, **overrides)) == []
    jobs = flink.jobs()
    # ExampleGen, StatisticsGen, Transform and Evaluator, for each week.
    assert [job["state"] for job in jobs] == ["FINISHED"] * 8
    assert {len(flink.task_managers_of(job)) for job in jobs} == {TASK_MANAGERS}
