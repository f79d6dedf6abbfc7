"""The loop: wait until a job is due, run it, and tell of its outcome."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel

from reviewflow import progress
from reviewflow.errors import InputError
from reviewflow.pipeline.runs.command import PROGRAM, RunCommand
from reviewflow.pipeline.runs.request import Sources, as_sources
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.pipeline.schedule import chat, webhook
from reviewflow.pipeline.schedule.attempt import JobOutcome, attempt, pause
from reviewflow.pipeline.schedule.policy import JobPolicy
from reviewflow.pipeline.schedule.timetable import Timetable
from reviewflow.pipeline.schedule.watching import MonitorCommand, Watched, require_work
from reviewflow.store.records import now

# The clock may be set, or the machine may sleep, during a wait.
_CLOCK_CHECK_SECONDS = 10.0


class ScheduledRun(BaseModel):
    """One job: a run, a look at the traffic or both, with their retries."""

    number: int
    name: str
    """The model's."""
    started: datetime
    finished: datetime
    attempts: int
    outcome: JobOutcome
    exit_status: int
    result: RunResult | None
    """None unless the run reached a verdict."""
    error: str | None
    monitor: Watched | None = None
    """None unless the job looked at the traffic, and could."""

    @property
    def news(self) -> str:
        """Holds no text from the data, so it is safe wherever markup is read."""
        if self.monitor and self.outcome in ("steady", "drifted"):
            return self.monitor.news
        live = self.result and self.result.live_version
        aside = len(self.result.set_aside) if self.result else 0
        return (
            f"{self.outcome}."
            + f" Version {live} is live." * bool(live)
            + f" Spans set aside: {aside}." * bool(aside)
        )


class ScheduleResult(BaseModel):
    jobs: int = 0
    last: ScheduledRun | None = None
    stopped: bool = False
    """By a signal or by `stop`, rather than by reaching `max_jobs`."""

    @property
    def exit_status(self) -> int:
        return self.last.exit_status if self.last and not self.stopped else 0


def schedule(
    command: RunCommand | Sources,
    cron: str | None,
    *,
    timezone: str | None = None,
    policy: JobPolicy | None = None,
    monitor: MonitorCommand | bool = False,
    max_jobs: int | None = None,
    on_job: Callable[[ScheduledRun], None] | None = None,
    stop: threading.Event | None = None,
) -> ScheduleResult:
    """Run `command`, or train on that data, whenever `cron` is due. With None, once and now.

    Jobs never overlap: a time that passes during one is skipped. No outcome ends the loop; only
    `max_jobs`, Ctrl-C or `stop` does. Raises InputError at once for bad arguments or settings.

    With `monitor`, each job first looks at the traffic, and the webhook hears at once if it has
    drifted. A command without data then trains nothing.
    """
    if not isinstance(command, RunCommand):
        command = RunCommand(as_sources(command))
    watch = MonitorCommand() if monitor is True else monitor or None
    require_work(command, watch)
    timetable = None if cron is None else Timetable.parse(cron, timezone)
    if max_jobs is not None and max_jobs < 1:
        raise InputError("--max-jobs must be 1 or more.")
    policy, stop = policy or JobPolicy(), stop or threading.Event()
    if timetable:
        name = command.settings().name
        command.require_paths()
        _log(f"{timetable.describe()}.")
    else:
        # Under cron or systemd nobody is watching, so bad input too must reach the webhook.
        name, max_jobs = "unknown", 1
        with suppress(InputError):
            name = command.settings().name

    def tell(job: ScheduledRun, news: str) -> None:
        if policy.webhook:
            form = policy.webhook_format or chat.format_for(policy.webhook)
            body = chat.body_for(form, name, news, job.model_dump(mode="json"))
            if fault := webhook.post(policy.webhook, body):
                _log(f"The webhook was not told of job {job.number}: {fault}.")

    summary = ScheduleResult()
    try:
        while summary.jobs != max_jobs and not (timetable and _wait(timetable, stop)):
            number, job = summary.jobs + 1, None
            if watch:
                job = _run_job(number, name, watch.line(command), policy, stop)
                if job.outcome not in ("steady", "stopped"):
                    tell(
                        job, job.news if job.monitor else f"The traffic was not checked: {job.news}"
                    )
            if trains := not job or bool(command.data and not stop.is_set()):
                line = [*PROGRAM, "run", "--json", *command.arguments()]
                watched = {"monitor": job.monitor, "started": job.started} if job else {}
                job = _run_job(number, name, line, policy, stop).model_copy(update=watched)
            assert job
            summary.last = job
            summary.jobs += 1
            if on_job:
                on_job(job)
            if trains:
                tell(job, job.news)
    except KeyboardInterrupt:
        stop.set()
    summary.stopped = stop.is_set()
    return summary


def _wait(timetable: Timetable, stop: threading.Event) -> bool:
    """Until the next job is due. True to stop instead."""
    if stop.is_set():
        return True
    due = timetable.next_after(now())
    _log(f"The next job is at {due.isoformat(' ')}.")
    while (remaining := due.timestamp() - time.time()) > 0:
        if pause(min(remaining, _CLOCK_CHECK_SECONDS), stop):
            return True
    return False


def _run_job(
    number: int, name: str, line: list[str], policy: JobPolicy, stop: threading.Event
) -> ScheduledRun:
    started, attempts = now(), 0
    while True:
        last = attempt(line, policy.timeout_seconds, stop)
        attempts += 1
        if not last.may_do_better or attempts > policy.retries:
            break
        wait = policy.backoff_after(attempts)
        _log(f"Job {number}, attempt {attempts}: {last.outcome}. Trying again in {wait:g} s.")
        if pause(wait, stop):
            break
    return ScheduledRun(
        number=number, name=name, started=started, finished=now(), attempts=attempts, **vars(last)
    )


def _log(message: str) -> None:
    # The log may be on the disk that filled up.
    with suppress(OSError):
        progress.report("Schedule", message)
