import ast
import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import reviewflow
from reviewflow.errors import InputError
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from tests.quick import cli
from tests.reviews import reviews, write_csv

AIRFLOW = Path(os.environ.get("REVIEWFLOW_TEST_AIRFLOW", "build/airflow/bin/airflow")).absolute()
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


@pytest.mark.slow
@pytest.mark.skipif(not AIRFLOW.exists(), reason="needs Airflow: see docs/orchestrators.md")
def test_airflow_pushes_skips_and_shows_refusals(command, data, workspace, tmp_path):
    home, config = tmp_path / "airflow", tmp_path / "reviewflow.toml"
    environment = os.environ | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
        "SCARF_ANALYTICS": "false",
        "DO_NOT_TRACK": "1",
    }

    def airflow(*arguments):
        done = subprocess.run(
            [AIRFLOW, *arguments], env=environment, capture_output=True, text=True, timeout=1500
        )
        return done.stdout + done.stderr

    def dag_run():
        """Each task's state and tries, and the log."""
        log = airflow("dags", "test", "reviewflow_reviews")
        query = """select task_id, state, try_number from task_instance
            where run_id = (select run_id from dag_run order by id desc limit 1)"""
        with closing(sqlite3.connect(home / "airflow.db")) as database:
            tasks = database.execute(query).fetchall()
        assert tasks and all(tries <= 1 for *_, tries in tasks), log[-5000:]
        return {name: state for name, state, _ in tasks}, log

    config.touch()
    data = data.rename(tmp_path / AWKWARD)
    arguments = replace(command, data=[data], config=config).arguments()
    (home / "dags").mkdir(parents=True)
    source = cli("airflow", "--cron=0 3 * * *", "--timezone=Asia/Seoul", *arguments).stdout
    (home / "dags" / "retrain.py").write_text(source)
    airflow("db", "migrate")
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
