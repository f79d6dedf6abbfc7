"""The same schedule as a crontab entry or as systemd units. Each runs `schedule --once`."""

import getpass
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from reviewflow.errors import InputError
from reviewflow.pipeline.runs.command import PROGRAM, RunCommand
from reviewflow.pipeline.schedule.policy import WEBHOOK_VARIABLE, JobPolicy
from reviewflow.pipeline.schedule.timetable import Timetable
from reviewflow.terminal import printable

UNIT_FOLDER = "/etc/systemd/system"
# Debian's cron refuses a longer command.
_CRON_COMMAND_BYTES = 998
_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


@dataclass(frozen=True)
class SystemFile:
    name: str
    text: str
    secret: bool = False

    def write(self, folder: Path) -> Path:
        path = folder / self.name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.touch(0o600 if self.secret else 0o644)
            path.write_text(self.text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        return path


def crontab(command: RunCommand, timetable: Timetable, policy: JobPolicy) -> list[SystemFile]:
    """Lines for the user's own crontab."""
    name, times = _checked_name(command), timetable.standard("cron")
    folder, *words = _on_one_line([str(Path.cwd()), *_once(command, policy)])
    # Cron ends the command at a bare %, and some crons halve a pair of backslashes. A backslash
    # is always inside single quotes here, so closing and reopening them keeps it on its own.
    line = f"cd {shlex.quote(folder)} && {shlex.join(words)}"
    line = line.replace("\\", "\\''").replace("%", "\\%")
    if len(line.encode()) > _CRON_COMMAND_BYTES:
        raise InputError("The command is too long for cron. Move settings into a --config file.")
    lines = [f"# {name}: {timetable.describe()}"]
    if not timetable.zone_is_local:
        lines += [
            "# Debian's and Ubuntu's cron ignore CRON_TZ and keep the machine's zone.",
            f"CRON_TZ={timetable.zone}",
        ]
    if policy.webhook:
        lines.append(f"{WEBHOOK_VARIABLE}={policy.webhook}")
    text = "\n".join([*lines, f"{times} {line}", ""])
    return [SystemFile(f"{name}.crontab", text, secret=bool(policy.webhook))]


def systemd(command: RunCommand, timetable: Timetable, policy: JobPolicy) -> list[SystemFile]:
    """A service and its timer, for UNIT_FOLDER. A webhook goes in a private file beside them."""
    name = _checked_name(command)
    timetable.standard("systemd", seconds=True)
    folder, program, *arguments = _on_one_line([str(Path.cwd()), *_once(command, policy)])
    # Variables are expanded in arguments, but not in the program's own path.
    words = [program, *(word.replace("$", "$$") for word in arguments)]
    service = [
        "[Unit]",
        f"Description=Retrain {name}",
        "",
        "[Service]",
        "Type=oneshot",
        f"User={getpass.getuser()}",
        # This value takes no quotes. The slash protects a final space or backslash.
        f"WorkingDirectory={folder.rstrip('/')}/".replace("%", "%%"),
        f"EnvironmentFile={'' if policy.webhook else '-'}{UNIT_FOLDER}/{name}.env",
        f"ExecStart={' '.join(map(_double_quoted, words))}".replace("%", "%%"),
        "KillMode=mixed",
    ]
    timer = [
        "[Unit]",
        f"Description={timetable.describe()}",
        "",
        "[Timer]",
        *(f"OnCalendar={calendar}" for calendar in calendars(timetable)),
        "AccuracySec=1s",
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    files = [
        SystemFile(f"{name}.service", "\n".join([*service, ""])),
        SystemFile(f"{name}.timer", "\n".join([*timer, ""])),
    ]
    if policy.webhook:
        setting = f"{WEBHOOK_VARIABLE}={_double_quoted(policy.webhook)}\n"
        files.append(SystemFile(f"{name}.env", setting, secret=True))
    return files


def calendars(timetable: Timetable) -> list[str]:
    """As systemd's calendar events. Cron's "this day or that weekday" takes two."""
    fields = timetable.fields
    days, months = _listed(fields.days, 31), _listed(fields.months, 12)
    time = ":".join(
        [_listed(fields.hours, 24), _listed(fields.minutes, 60), _listed(fields.seconds, 60)]
    )
    chosen = [day for n, day in enumerate(_WEEKDAYS) if {n, n + 7} & fields.weekdays]
    weekdays = "" if len(chosen) == len(_WEEKDAYS) else ",".join(chosen)
    dates = [(weekdays, days)] if fields.day_and else [(weekdays, "*"), ("", days)]
    zone = "" if timetable.zone_is_local else timetable.zone
    return [f"{weekday} *-{months}-{day} {time} {zone}".strip() for weekday, day in dates]


def _listed(values: set[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(f"{n:02}" for n in sorted(values))


def _checked_name(command: RunCommand) -> str:
    name = command.settings().name
    command.require_paths()
    return f"reviewflow-{name}"


def _once(command: RunCommand, policy: JobPolicy) -> list[str]:
    return [*PROGRAM, "schedule", "--once", *policy.arguments(), *command.arguments()]


def _on_one_line(words: list[str]) -> Iterable[str]:
    for word in words:
        if printable(word) != word:
            raise InputError(f"{word!r} holds a control character, which such a file can't.")
    return words


def _double_quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
