"""A timetable as systemd's calendar events."""

from collections import defaultdict
from collections.abc import Collection

from reviewflow.pipeline.schedule.timetable import Timetable

_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_YEARS_AHEAD = 30


def calendars(timetable: Timetable) -> list[str]:
    zone = "" if timetable.zone_is_local else timetable.zone
    return [f"{event} {zone}".strip() for event in [*_regular(timetable), *_made_up(timetable)]]


def _regular(timetable: Timetable) -> list[str]:
    """Cron's "this day or that weekday" takes two events."""
    fields = timetable.fields
    days, months = _listed(fields.days, 31), _listed(fields.months, 12)
    time = ":".join(
        [_listed(fields.hours, 24), _listed(fields.minutes, 60), _listed(fields.seconds, 60)]
    )
    chosen = [_WEEKDAYS[number] for number in sorted(timetable.weekdays)]
    weekdays = "" if len(chosen) == len(_WEEKDAYS) else ",".join(chosen)
    dates = [(weekdays, days)] if fields.day_and else [(weekdays, "*"), ("", days)]
    return [f"{weekday} *-{months}-{day} {time}" for weekday, day in dates]


def _made_up(timetable: Timetable) -> list[str]:
    """systemd passes over a time that the clocks skip, so each such day is named."""
    years = defaultdict(list)
    for moment in timetable.made_up_times(_YEARS_AHEAD):
        years[f"{moment:%m-%d %H:%M:%S}"].append(str(moment.year))
    return [f"{','.join(years[time])}-{time}" for time in sorted(years)]


def _listed(values: Collection[int], possible: int) -> str:
    return "*" if len(values) == possible else ",".join(f"{n:02}" for n in sorted(values))
