"""The same schedule as a crontab entry or as systemd units. Each runs `schedule --once`."""

import getpass
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from reviewflow.errors import InputError
from reviewflow.pipeline.runs.command import PROGRAM, RunCommand
from reviewflow.pipeline.schedule.calendars import calendars
from reviewflow.pipeline.schedule.policy import WEBHOOK_VARIABLE, JobPolicy
from reviewflow.pipeline.schedule.timetable import Timetable
from reviewflow.pipeline.schedule.watching import MonitorCommand, require_work
from reviewflow.terminal import printable

UNIT_FOLDER = "/etc/systemd/system"
# Debian's cron refuses a longer command.
_CRON_COMMAND_BYTES = 998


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


def crontab(
    command: RunCommand,
    timetable: Timetable,
    policy: JobPolicy,
    monitor: MonitorCommand | None = None,
) -> list[SystemFile]:
    """Lines for the user's own crontab."""
    name, times = _checked_name(command, monitor), timetable.standard("cron")
    folder, *words = _on_one_line([str(Path.cwd()), *_once(command, policy, monitor)])
    # Cron ends the command at a bare %, and some crons halve a pair of backslashes. A backslash
    # is always inside single quotes here, so closing and reopening them keeps it on its own.
    line = f"cd {shlex.quote(folder)} && {shlex.join(words)}"
    line = line.replace("\\", "\\''").replace("%", "\\%")
    if len(line.encode()) > _CRON_COMMAND_BYTES:
        raise InputError("The command is too long for cron. Move settings into a --config file.")
    lines, variables = [f"# {name}: {timetable.describe()}"], {}
    if not timetable.zone_is_local:
        lines.append("# Debian's and Ubuntu's cron ignore CRON_TZ and keep the machine's zone.")
        variables["CRON_TZ"] = str(timetable.zone)
    if policy.webhook:
        variables[WEBHOOK_VARIABLE] = policy.webhook
    lines += [*(f"{key}={value}" for key, value in variables.items()), f"{times} {line}"]
    if variables:
        lines.append("# A variable holds for all the lines below it, so ours are emptied again.")
    text = "\n".join([*lines, *(f'{key}=""' for key in variables), ""])
    return [SystemFile(f"{name}.crontab", text, secret=bool(policy.webhook))]


def systemd(
    command: RunCommand,
    timetable: Timetable,
    policy: JobPolicy,
    monitor: MonitorCommand | None = None,
) -> list[SystemFile]:
    """A service and its timer, for UNIT_FOLDER. A webhook goes in a private file beside them."""
    name = _checked_name(command, monitor)
    timetable.standard("systemd", seconds=True)
    folder, program, *arguments = _on_one_line([str(Path.cwd()), *_once(command, policy, monitor)])
    if set(program) & set("\"'\\"):
        # systemd refuses these in a program's path, but not in an argument.
        program, arguments = "/bin/sh", ["-c", 'exec "$0" "$@"', program, *arguments]
    # Variables are expanded in arguments, but not in the program's own path.
    words = [program, *(word.replace("$", "$$") for word in arguments)]
    service = [
        "[Unit]",
        f"Description={'Retrain' if command.data else 'Run'} {name}",
        # A time that was missed is made up at boot, when a URL or a database may be out of reach.
        "Wants=network-online.target",
        "After=network-online.target",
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


def _checked_name(command: RunCommand, monitor: MonitorCommand | None) -> str:
    require_work(command, monitor)
    name = command.settings().name
    command.require_paths()
    return f"reviewflow-{name}" + "-monitor" * (not command.data)


def _once(command: RunCommand, policy: JobPolicy, monitor: MonitorCommand | None) -> list[str]:
    options = [*policy.arguments(), *(monitor.arguments() if monitor else ())]
    return [*PROGRAM, "schedule", "--once", *options, *command.arguments()]


def _on_one_line(words: list[str]) -> Iterable[str]:
    for word in words:
        if printable(word) != word:
            raise InputError(f"{word!r} holds a control character, which such a file can't.")
    return words


def _double_quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
