"""The data components give the in-process results on other Beam runners."""

import pickle
import shutil
from pathlib import Path

import psutil
import pytest

from tests.cluster.flink import TASK_MANAGERS, fetch_flink, running_flink
from tests.cluster.network import run_in_private_network
from tests.cluster.outcomes import differences, two_weeks

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def in_process(tmp_path_factory):
    return two_weeks(tmp_path_factory.mktemp("in-process"))


def test_two_worker_processes(in_process, tmp_path):
    options = ["--direct_num_workers=2", "--direct_running_mode=multi_processing"]
    assert differences(in_process, two_weeks(tmp_path, **{"beam.options": options})) == []
    children = psutil.Process().children(True)
    assert not [child for child in children if "sdk_worker" in str(child.cmdline())]


def two_weeks_on_flink(folder, classpath):
    folder = Path(folder)
    with running_flink(folder, classpath) as flink:
        overrides = {"beam.options": flink.beam_options, "artifacts.url": str(folder / "shared")}
        (folder / "outcome").write_bytes(pickle.dumps(two_weeks(folder, **overrides)))
        jobs = flink.jobs()
        # ExampleGen, StatisticsGen, Transform and Evaluator, for each week.
        assert [job["state"] for job in jobs] == ["FINISHED"] * 8
        assert {len(flink.task_managers_of(job)) for job in jobs} == {TASK_MANAGERS}


@pytest.mark.skipif(not (shutil.which("java") and shutil.which("mvn")), reason="needs Java, Maven")
def test_flink_with_two_task_managers(in_process, tmp_path):
    run_in_private_network(two_weeks_on_flink, tmp_path, fetch_flink(tmp_path), timeout=3600)
    assert differences(in_process, pickle.loads((tmp_path / "outcome").read_bytes())) == []
