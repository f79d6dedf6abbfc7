import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from reviewflow.errors import InputError
from reviewflow.pipeline.schedule.system import calendars
from reviewflow.pipeline.schedule.timetable import Timetable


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


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize(
    "cron",
    [
        *("0 3 * * *", "*/20 9-17 * * mon-fri", "0 0 1,15 * 7", "0 0 */2 * sun", "0 0 5 * 0-6"),
        *("*/25 * * * * *", "5 4 31 jan,mar *", "@monthly"),
    ],
)
def test_systemd_is_due_when_we_are(cron):
    done = subprocess.run(
        [
            *("systemd-analyze", "calendar", "--iterations=8", "--base-time=2030-01-01 UTC"),
            *calendars(Timetable.parse(cron, "Asia/Seoul")),
        ],
        env={"TZ": "UTC", "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
        check=True,
    )
    lines = [line for line in done.stdout.splitlines() if "elapse" in line or "Iter" in line]
    theirs = sorted({" ".join(line.split()[-3:-1]) for line in lines})[:8]
    assert theirs == due(cron, "Asia/Seoul", "2030-01-01 00:00", 8)
