import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from reviewflow.errors import InputError
from reviewflow.pipeline.schedule.calendars import calendars
from reviewflow.pipeline.schedule.timetable import Timetable

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def due(cron, zone, after, count):
    """In UTC, as text."""
    timetable, moments = Timetable.parse(cron, zone), [datetime.fromisoformat(f"{after}Z")]
    for _ in range(count):
        moments.append(timetable.next_after(moments[-1]).astimezone(UTC))
    return [f"{moment:%Y-%m-%d %H:%M:%S}" for moment in moments[1:]]


@pytest.mark.parametrize(
    ("cron", "zone", "after", "expected"),
    [
        ("0 3 * * *", "Asia/Seoul", "2030-01-01 00:00", ["01-01 18:00:00", "01-02 18:00:00"]),
        ("*/20 * * * * *", "UTC", "2030-01-01 00:00", ["01-01 00:00:20", "01-01 00:00:40"]),
        ("@weekly", "UTC", "2030-01-01 00:00", ["01-06 00:00:00", "01-13 00:00:00"]),
        ("0 0 L * *", "UTC", "2030-02-01 00:00", ["02-28 00:00:00", "03-31 00:00:00"]),
        # Paris has no 02:30 on 31 March 2030, and two on 27 October.
        ("30 2 * * *", "Europe/Paris", "2030-03-30 12:00", ["03-31 01:00:00", "04-01 00:30:00"]),
        ("30 2 * * *", "Europe/Paris", "2030-10-26 12:00", ["10-27 00:30:00", "10-28 01:30:00"]),
        ("30 2 * * *", "Europe/Paris", "2030-10-27 01:10", ["10-28 01:30:00", "10-29 01:30:00"]),
    ],
)
def test_when_jobs_are_due(cron, zone, after, expected):
    assert due(cron, zone, after, 2) == [f"2030-{moment}" for moment in expected]


@pytest.mark.parametrize(
    "cron", ["", "daily", "* * * *", "60 * * * *", "0 0 30 2 *", "*/0 * * * *", "0 0 */20 * 1#2"]
)
def test_bad_expressions_are_refused(cron):
    with pytest.raises(InputError, match="cron expression"):
        Timetable.parse(cron)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "../zone", "Europe"])
def test_bad_zones_are_refused(zone):
    with pytest.raises(InputError, match="--timezone"):
        Timetable.parse("@daily", zone)


@pytest.mark.parametrize("cron", ["*/5 * * * * *", "0 0 L * *", "0 0 * * 5#2", "5/10 * * * *"])
def test_extensions_are_not_passed_to_cron(cron):
    with pytest.raises(InputError, match="cron"):
        Timetable.parse(cron).standard("cron")


def due_for_systemd(cron, zone, after, count):
    events = calendars(Timetable.parse(cron, zone))
    options = [f"--iterations={count}", f"--base-time={after} UTC"]
    printed = subprocess.check_output(
        ["systemd-analyze", "calendar", *options, *events],
        env={"TZ": "UTC", "PATH": "/usr/bin:/bin"},
        text=True,
    )
    lines = [line for line in printed.splitlines() if "elapse" in line or "Iter" in line]
    return sorted({" ".join(line.split()[-3:-1]) for line in lines if "never" not in line})[:count]


@needs_systemd
@pytest.mark.parametrize(
    "cron",
    [
        *("0 3 * * *", "*/20 9-17 * * mon-fri", "0 0 1,15 * 7", "0 0 */2 * sun", "0 0 5 * 0-6"),
        *("*/25 * * * * *", "5 4 31 jan,mar *", "@monthly"),
    ],
)
def test_systemd_is_due_when_we_are(cron):
    case = (cron, "Asia/Seoul", "2030-01-01 00:00", 8)
    assert due_for_systemd(*case) == due(*case)


@needs_systemd
@pytest.mark.parametrize(
    ("cron", "zone"),
    [
        *((cron, "Europe/Paris") for cron in ("30 2 * * *", "0 2,3 * * sun", "15 2 25-28 * *")),
        ("0 2 * * sun", "America/New_York"),
        ("@daily", "America/Santiago"),  # It skips midnight.
        ("15 2 * * *", "Australia/Lord_Howe"),  # It skips half an hour.
    ],
)
def test_systemd_makes_up_for_a_time_that_the_clocks_skip(cron, zone):
    case = (cron, zone, f"{datetime.now(UTC).year + 1}-01-01 00:00", 1100)
    until = f"{datetime.now(UTC).year + 25}"
    theirs, ours = ([t for t in times(*case) if t < until] for times in (due_for_systemd, due))
    assert theirs == ours


def test_a_time_that_is_never_skipped_takes_one_event():
    assert calendars(Timetable.parse("0 3 * * *", "Europe/Paris")) == [
        "*-*-* 03:00:00 Europe/Paris"
    ]
