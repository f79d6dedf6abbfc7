"""Writes an Airflow 3 DAG that knows reviewflow only as a command."""

from importlib.resources import files
from pathlib import Path
from string import Template

from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from reviewflow.pipeline.runs.command import PROGRAM, RunCommand
from reviewflow.pipeline.schedule.timetable import Timetable

_TEMPLATE = files("reviewflow.pipeline.orchestrators") / "airflow_dag.py.template"


def airflow_dag(
    command: RunCommand,
    cron: str | None = None,
    *,
    timezone: str | None = None,
    program: str | None = None,
) -> str:
    """The source of a DAG file. `program` is `reviewflow` on the workers, by default this one."""
    timetable = None if cron is None else Timetable.parse(cron, timezone)
    name = command.settings().name
    command.require_paths()
    values = {
        "dag_id": f"reviewflow_{name}",
        "program": [program] if program else list(PROGRAM),
        "folder": str(Path.cwd()),
        "workspace": str(command.workspace),
        "arguments": command.arguments(),
        "components": [step for step in COMPONENTS if command.push or step != "Pusher"],
        "cron": timetable.standard("Airflow") if timetable else None,
        "timezone": str(timetable.zone) if timetable else "UTC",
    }
    # As literals in ASCII, users' values stay data, whatever the file's encoding.
    literals = {key: ascii(value) for key, value in values.items()}
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(literals)
