"""Writes an Airflow 3 DAG that knows reviewflow only as a command."""

from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from string import Template

from reviewflow.pipeline.orchestrators.steps import components_of
from reviewflow.pipeline.runs.command import PROGRAM, RunCommand
from reviewflow.pipeline.schedule.timetable import Timetable

_TEMPLATE = files("reviewflow.pipeline.orchestrators") / "airflow_dag.py.template"
_DAYS, _WEEKDAYS = range(1, 32), range(7)


def airflow_dag(
    command: RunCommand,
    cron: str | None = None,
    *,
    timezone: str | None = None,
    program: str | None = None,
) -> str:
    """The source of a DAG file. `program` is `reviewflow` on the workers, by default this one."""
    timetable = None if cron is None else Timetable.parse(cron, timezone)
    expression, only_days = _schedule(timetable) if timetable else (None, None)
    name = command.settings().name
    command.require_paths()
    values = {
        "dag_id": f"reviewflow_{name}",
        "program": [program] if program else list(PROGRAM),
        "folder": str(Path.cwd()),
        "workspace": str(command.workspace),
        "arguments": command.arguments(),
        "components": components_of(command),
        "cron": expression,
        "only_days": only_days,
        "timezone": str(timetable.zone) if timetable else "UTC",
    }
    # As literals in ASCII, users' values stay data, whatever the file's encoding.
    literals = {key: ascii(value) for key, value in values.items()}
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(literals)


def _schedule(timetable: Timetable) -> tuple[str, list[int] | None]:
    """Plain lists, which Airflow reads as we do, and the days of the month to keep to, if any."""
    timetable.standard("Airflow")
    fields, only_days = timetable.fields, None
    days, weekdays = _listed(fields.days, _DAYS), _listed(timetable.weekdays, _WEEKDAYS)
    if fields.day_and and "*" not in (days, weekdays):
        days, only_days = "*", sorted(fields.days)
    elif not fields.day_and and "*" in (days, weekdays):
        days = weekdays = "*"
    time = f"{_listed(fields.minutes, range(60))} {_listed(fields.hours, range(24))}"
    return f"{time} {days} {_listed(fields.months, range(1, 13))} {weekdays}", only_days


def _listed(values: Collection[int], possible: range) -> str:
    return "*" if len(values) == len(possible) else ",".join(map(str, sorted(values)))
