"""A cron expression in a time zone."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from tzlocal import get_localzone

from reviewflow.errors import InputError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAY_SECONDS = 24 * 3600
_NAME = r"(\d+|[a-z]{3})"
_STANDARD_TERM = re.compile(rf"(\*|{_NAME}-{_NAME})(/\d+)?|{_NAME}", re.IGNORECASE)


@dataclass(frozen=True)
class Timetable:
    expression: str
    """Five fields, or six with the seconds first."""
    zone: ZoneInfo
    zone_is_local: bool
    """No zone was named, so it is this machine's."""

    @classmethod
    def parse(cls, cron: str, timezone: str | None = None) -> "Timetable":
        """Raises InputError for an unknown zone, or an expression that is bad or never due."""
        expression = " ".join(_NICKNAMES.get(cron.strip().lower(), cron).split())
        timetable = cls(expression, _zone(timezone), timezone is None)
        try:
            timetable.next_after(datetime.now(UTC))
        except CronSimError as error:
            raise InputError(
                f"{cron!r} is not a cron expression: {str(error).lower()}. Give minute, hour, day, "
                "month and weekday, as in '0 3 * * *'. With six fields, the first is the second."
            ) from None
        except StopIteration:
            raise InputError(f"The cron expression {cron!r} is never due.") from None
        return timetable

    def next_after(self, moment: datetime) -> datetime:
        """As Debian's cron, a fixed time is due once on a day when the clocks change."""
        times = CronSim(self.expression, moment.astimezone(self.zone))
        # In the repeat of an hour, the first candidate may lie in that hour's first pass.
        return next(time for time in times if time.timestamp() > moment.timestamp())

    @property
    def fields(self) -> CronSim:
        """Holds each field as a set of numbers."""
        return CronSim(self.expression, datetime.now(UTC))

    @property
    def weekdays(self) -> set[int]:
        """Of a standard expression. Sunday is 0."""
        return {number for number in range(7) if {number, number + 7} & self.fields.weekdays}

    def made_up_times(self, years: int) -> Iterator[datetime]:
        """The coming moments that are due only in place of a time that the clocks skip."""
        for jump in _jumps_forward(self.zone, years):
            due = self.next_after(jump - timedelta(seconds=1))
            # With no zone, there are no changes of the clocks to make up for.
            wall = due.replace(tzinfo=None)
            if next(CronSim(self.expression, wall - timedelta(seconds=1)), None) != wall:
                yield due

    def describe(self) -> str:
        return f"{self.fields.explain()} ({self.zone})"

    def standard(self, reader: str, *, seconds: bool = False) -> str:
        """The expression, for a `reader` that knows no extensions. Raises InputError."""
        fields = self.expression.split()
        if len(fields) == 6 and not seconds:
            if self.fields.seconds != {0}:
                raise InputError(f"{reader} can't run by the second. Give five fields.")
            fields = fields[1:]
        for term in ",".join(fields).split(","):
            if not _STANDARD_TERM.fullmatch(term):
                raise InputError(
                    f"{term!r} can't be written for {reader}. Use numbers, names, lists and "
                    "ranges, with steps only as in */5 or 10-50/5."
                )
        return " ".join(fields)


def _jumps_forward(zone: ZoneInfo, years: int) -> Iterator[datetime]:
    """zoneinfo does not list a zone's changes, so they are searched for."""

    def offset(second: int) -> timedelta:
        return datetime.fromtimestamp(second, zone).utcoffset() or timedelta()

    now = int(datetime.now(UTC).timestamp())
    for start in range(now, now + years * 366 * _DAY_SECONDS, _DAY_SECONDS):
        day = range(start, start + _DAY_SECONDS + 1)
        if offset(day[-1]) > offset(start):
            yield datetime.fromtimestamp(day[bisect_left(day, offset(day[-1]), key=offset)], UTC)


def _zone(name: str | None) -> ZoneInfo:
    try:
        return get_localzone() if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        unknown = "This machine's time zone has no name" if name is None else f"No zone is {name!r}"
        raise InputError(f"{unknown}. Give --timezone a name such as Europe/Paris.") from None
