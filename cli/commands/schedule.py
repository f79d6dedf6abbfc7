import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reviewflow import progress
from reviewflow.cli.commands.run_options import Timezone, with_run_options
from reviewflow.cli.output import say, show, show_json
from reviewflow.cli.summaries import describe_run
from reviewflow.errors import InputError
from reviewflow.pipeline.runs.command import RunCommand
from reviewflow.pipeline.schedule.chat import WebhookFormat
from reviewflow.pipeline.schedule.policy import WEBHOOK_VARIABLE, JobPolicy

if TYPE_CHECKING:
    from reviewflow.pipeline.schedule.scheduler import ScheduledRun
    from reviewflow.pipeline.schedule.system import SystemFile

_option = partial(typer.Option, rich_help_panel="Schedule")
_CRON_HELP = (
    "Minute, hour, day, month and weekday: '0 3 * * *'. With six fields the first is the second: "
    "'*/10 * * * * *' is every ten seconds."
)


@with_run_options(needs_data=False)
def command(
    run: RunCommand,
    cron: Annotated[str | None, _option("--cron", metavar="EXPR", help=_CRON_HELP)] = None,
    timezone: Timezone = None,
    once: Annotated[bool, _option("--once", help="Run one job now, in place of --cron.")] = False,
    max_jobs: Annotated[int | None, _option(metavar="N", help="Stop after N jobs.")] = None,
    timeout: Annotated[
        float, _option(metavar="SECONDS", help="End an attempt that takes longer.")
    ] = JobPolicy.timeout_seconds,
    retries: Annotated[
        int, _option(metavar="N", help="After a failure; never after a refusal or bad input.")
    ] = JobPolicy.retries,
    backoff: Annotated[
        float, _option(metavar="SECONDS", help="The wait before a retry. It doubles each time.")
    ] = JobPolicy.backoff_seconds,
    webhook: Annotated[
        str | None, _option(metavar="URL", envvar=WEBHOOK_VARIABLE, help="Post each outcome here.")
    ] = None,
    webhook_format: Annotated[
        WebhookFormat | None, _option(help="Unset, it is told from the webhook's URL.")
    ] = None,
    monitor: Annotated[
        bool, _option("--monitor", help="First check the traffic, and post an alarm if it drifted.")
    ] = False,
    monitor_since: Annotated[
        str | None, _option(metavar="AGE", help="How far back in the logs it looks, by default 1d.")
    ] = None,
    monitor_data: Annotated[
        list[str] | None, _option(metavar="DATA", help="Check these texts in place of the logs.")
    ] = None,
    print_as: Annotated[
        Literal["crontab", "systemd"] | None,
        _option("--print", help="Print this schedule for cron or systemd, and run nothing."),
    ] = None,
    output: Annotated[
        Path | None, _option(metavar="DIR", help="With --print, write the files here.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line a job.")] = False,
) -> None:
    """Retrain as data arrives: `run`, in a fresh process, whenever a cron expression is due.

    With --monitor it also watches the traffic, and without DATA it only does that.
    """
    from reviewflow.pipeline.schedule.watching import MonitorCommand

    if once == (cron is not None) or (print_as and once):
        raise InputError("Give --cron EXPR, such as --cron '0 3 * * *', or else --once to run now.")
    if output and not print_as:
        raise InputError("--output goes with --print crontab or --print systemd.")
    policy = JobPolicy(timeout, retries, backoff, webhook, webhook_format)
    watch = None
    if monitor or monitor_since or monitor_data:
        watch = MonitorCommand(monitor_data or (), monitor_since or MonitorCommand.since)
    if print_as:
        from reviewflow.pipeline.schedule import system
        from reviewflow.pipeline.schedule.timetable import Timetable

        translate = system.crontab if print_as == "crontab" else system.systemd
        _hand_over(translate(run, Timetable.parse(str(cron), timezone), policy, watch), output)
        return

    from reviewflow.pipeline.schedule.scheduler import schedule

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with progress.listening(_log):
        result = schedule(
            run,
            cron,
            timezone=timezone,
            policy=policy,
            monitor=watch or False,
            max_jobs=max_jobs,
            on_job=partial(_show_job, as_json=as_json),
        )
    raise typer.Exit(result.exit_status)


def _log(event: progress.Progress) -> None:
    say(event.detail if event.stage == "Schedule" else f"  {event.detail}")


def _show_job(job: "ScheduledRun", as_json: bool) -> None:
    lines = [job.monitor.news, *(f"  {why}" for why in job.monitor.reasons)] if job.monitor else []
    if job.result or job.error:
        lines.append(
            describe_run(job.result) if job.result else f"{job.outcome.title()}. {job.error}"
        )
    told = "\n".join(lines)
    # A log on a full disk must not end the scheduler.
    with suppress(OSError):
        show_json(job) if as_json else show(f"Job {job.number}: {told}")


def _hand_over(files: list["SystemFile"], folder: Path | None) -> None:
    if folder:
        show("\n".join(str(file.write(folder)) for file in files))
    else:
        headed = (f"# {file.name}\n" * (len(files) > 1) + file.text for file in files)
        show("\n".join(headed).rstrip("\n"))
