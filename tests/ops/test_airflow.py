import ast
import json
import os
import random
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import reviewflow
from reviewflow.errors import DataError, InputError
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from tests.ops.test_timetable import due
from tests.quick import cli
from tests.reviews import reviews, write_csv

ZONE = "Asia/Seoul"
RELEASES = ["3.0", "3.1", "newest"]
AWKWARD = 'it\'s "new" {{ ds }} $folder \\ 리뷰'


def test_users_values_are_literals_in_a_dag_that_imports_no_reviewflow(tmp_path):
    (tmp_path / AWKWARD).mkdir()
    command = reviewflow.RunCommand(tmp_path / AWKWARD, workspace=AWKWARD + "\n", push=False)
    body = ast.parse(reviewflow.airflow_dag(command, "@daily", program="/opt/reviewflow")).body
    constants = {
        ast.unparse(node.targets[0]): ast.literal_eval(node.value)
        for node in body
        if isinstance(node, ast.Assign)
    }
    assert constants["ARGUMENTS"] == command.arguments()
    assert constants["PROGRAM"] == ["/opt/reviewflow"]
    assert constants["COMPONENTS"] == list(COMPONENTS[:-1])
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    assert "reviewflow" not in "".join(map(ast.unparse, imports))
    with pytest.raises(InputError, match="Airflow can't run by the second"):
        reviewflow.airflow_dag(command, "* * * * * *")


def test_the_dag_knows_where_an_error_starts_to_quote_the_data(tmp_path):
    heading = str(DataError("", "words")).partition("\n  words")[0]
    assert f"partition({json.dumps(heading)})" in reviewflow.airflow_dag(
        reviewflow.RunCommand(tmp_path)
    )


class Airflow:
    def __init__(self, release, home):
        self.programs, self.home = Path(f"build/tools/airflow-{release}/bin").absolute(), home
        if not (self.programs / "airflow").exists():
            pytest.skip("needs Airflow: see docs/install.md")
        self.dags = home / "dags"
        self.dags.mkdir(parents=True)

    def call(self, program, *arguments):
        environment = os.environ | {
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
            "SCARF_ANALYTICS": "false",
            "DO_NOT_TRACK": "1",
        }
        command = [self.programs / program, *arguments]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=1500
        )

    def dag_run(self, tries=1):
        """Each task's state, and the log."""
        if not (self.home / "airflow.db").exists():
            self.call("airflow", "db", "migrate").check_returncode()
        done = self.call("airflow", "dags", "test", "reviewflow_reviews")
        log = done.stdout + done.stderr
        query = """select task_id, state, try_number from task_instance
            where run_id = (select run_id from dag_run order by id desc limit 1)"""
        with closing(sqlite3.connect(self.home / "airflow.db")) as database:
            tasks = database.execute(query).fetchall()
        assert tasks and max(count for *_, count in tasks) == tries, log[-5000:]
        return {name: state for name, state, _ in tasks}, log


@pytest.fixture
def airflow(request, tmp_path):
    return Airflow(request.param, tmp_path / "airflow")


@pytest.mark.slow
@pytest.mark.parametrize("airflow", RELEASES, indirect=True)
def test_airflow_is_due_when_we_are(airflow, tmp_path):
    chance = random.Random(0)
    fields = [
        ["0", "30", "*/25", "5-5/2"],
        ["3", "0,23", "9-17/4"],
        ["*", "*/2", "*/10", "1,15", "1-31", "28-31"],
        ["*", "*", "jan-jun", "*/5"],
        ["*", "mon", "7", "*/2", "0-6", "5-7", "sun-tue"],
    ]
    crons = ["0 3 */2 * mon", *(" ".join(map(chance.choice, fields)) for _ in range(60))]
    for number, cron in enumerate(crons):
        source = reviewflow.airflow_dag(reviewflow.RunCommand(tmp_path), cron, timezone=ZONE)
        (airflow.dags / f"{number}.py").write_text(source)
    script = Path(__file__).with_name("airflow_times.py")
    done = airflow.call("python", "-P", script, airflow.dags, "2030-01-01 00:00", "12")
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout.splitlines()[-1])
    for number, cron in enumerate(crons):
        assert theirs[str(number)] == due(cron, ZONE, "2030-01-01 00:00", 12), cron


@pytest.mark.slow
@pytest.mark.parametrize("airflow", RELEASES[:-1], indirect=True)
def test_older_releases_skip_and_fail_without_a_retry(airflow, command, trained, tmp_path):
    (config := tmp_path / "reviewflow.toml").touch()
    unchanged = replace(command, data=[trained.data], config=config)
    (airflow.dags / "retrain.py").write_text(reviewflow.airflow_dag(unchanged, "0 3 */2 * mon"))
    states, log = airflow.dag_run()
    assert set(states.values()) == {"skipped"}, log[-5000:]
    config.write_text("gate.x = 1")
    states, log = airflow.dag_run()
    assert states["begin"] == "failed"
    assert "no setting gate.x" in log


@pytest.mark.slow
@pytest.mark.parametrize("airflow", RELEASES[-1:], indirect=True)
def test_airflow_pushes_skips_and_shows_refusals(airflow, command, data, workspace, tmp_path):
    config, dag_run = tmp_path / "reviewflow.toml", airflow.dag_run
    config.touch()
    data = data.rename(tmp_path / AWKWARD)
    arguments = replace(command, data=[data], config=config).arguments()
    source = cli("airflow", "--cron=0 3 * * *", "--timezone=Asia/Seoul", *arguments).stdout
    (airflow.dags / "retrain.py").write_text(source)
    everything = ["begin", *COMPONENTS, "finish"]

    states, log = dag_run()
    assert states == dict.fromkeys(everything, "success"), log[-5000:]
    assert reviewflow.status(workspace=workspace).live_version == 3

    assert dag_run()[0] == dict.fromkeys(everything, "skipped")

    config.write_text("gate.min_accuracy = 1.0")
    states, log = dag_run()
    assert states == dict.fromkeys(everything, "success") | {"finish": "failed"}
    assert "Refused." in log

    config.write_text("")
    other = {"positive": "negative", "negative": "positive"}
    write_csv(data / "week-4.csv", [(text, other[y]) for text, y in reviews(400, skip=3000)])
    states, log = dag_run()
    assert states["begin"] == "failed"
    assert "labels may be swapped" in log
    assert reviewflow.status(workspace=workspace).live_version == 3
