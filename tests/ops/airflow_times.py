"""Run by Airflow's own Python: prints when each DAG file of a folder would train."""

import json
import runpy
import sys
from pathlib import Path

import pendulum
from airflow.sdk import DAG
from airflow.timetables.base import TimeRestriction
from airflow.timetables.trigger import CronTriggerTimetable


def times(file, start, count):
    module = runpy.run_path(str(file))
    dag: DAG = module["dag"]
    timetable, found = CronTriggerTimetable(dag.schedule, timezone=dag.timezone), []
    while len(found) < count:
        start = timetable.next_dagrun_info(
            last_automated_data_interval=None,
            restriction=TimeRestriction(start.add(seconds=1), None, catchup=True),
        ).run_after
        if module["is_due"](start):
            found.append(start.in_timezone("UTC").to_datetime_string())
    return found


if __name__ == "__main__":
    folder, start, count = Path(sys.argv[1]), pendulum.parse(sys.argv[2]), int(sys.argv[3])
    print(json.dumps({file.stem: times(file, start, count) for file in folder.glob("*.py")}))
