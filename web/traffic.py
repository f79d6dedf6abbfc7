"""The tab that shows what `monitor` finds, and how that has changed over time."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Literal

from reviewflow.api.monitor import monitor
from reviewflow.api.status import status
from reviewflow.errors import ReviewflowError
from reviewflow.monitoring.results import Monitored, Period
from reviewflow.reports.charts import Axis, Line, Plot
from reviewflow.web.background import Job
from reviewflow.web.rendering import render
from reviewflow.web.site import Site

Window = Literal["all", "30d", "7d", "24h", "file"]

_WINDOWS: dict[Window, str] = {
    "all": "All logs",
    "30d": "30 days",
    "7d": "7 days",
    "24h": "24 hours",
}
_HOURLY = timedelta(days=3)


class Traffic:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._lock = threading.RLock()
        self._job: Job[Monitored] | None = None
        self._asked: object = None

    def show(self, window: Window | None = None) -> str:
        site = self._site
        logs = status(**site.where).request_logs
        logged = logs.newest - logs.oldest if logs and logs.newest and logs.oldest else None
        windows = {} if logged is None else _WINDOWS
        if site.data:
            windows = windows | {"file": ", ".join(path.name for path in site.data[:3])}
        if window not in windows:
            window = "file" if site.data and logged is None else "all"
        hourly = window == "24h" or (logged is not None and logged < _HOURLY)
        facts = {"site": site, "window": window, "windows": windows}
        with self._lock:
            asked = window, hourly, site.live_version, site.holds_texts, logged is None
            if not self._job or asked != self._asked:
                self.close()
                self._job, self._asked = Job(self._work(window, hourly)), asked
            try:
                found = self._job.result()
            except ReviewflowError as error:
                self.close()
                return render("traffic.html", found=None, failure=str(error), **facts)
            plots = _plots(found, hourly) if found and found.periods else []
            return render(
                "traffic.html", found=found, failure=None, job=self._job, plots=plots, **facts
            )

    def renew(self, window: Window | None = None) -> str:
        with self._lock:
            self.close()
            return self.show(window)

    def close(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None

    def _work(self, window: Window | None, hourly: bool) -> Callable[[], Monitored]:
        site = self._site
        if window == "file":
            return partial(monitor, site.data, text=site.text, **site.where)
        since = None if window == "all" else window
        return partial(monitor, since=since, by="hour" if hourly else "day", **site.where)


def _plots(found: Monitored, hourly: bool) -> list[Plot]:
    periods, first = found.periods, found.periods[0].start
    unit = timedelta(hours=1) if hourly else timedelta(days=1)

    def place(period: Period) -> int:
        return round((period.start - first) / unit)

    def named(at: float) -> str:
        return f"{first + at * unit:{'%a %H:%M' if hourly else '%b %d'}}"

    counting = Axis.counting(0, place(periods[-1]), f"{'Hour' if hourly else 'Day'}, in UTC")
    ticks = list(counting.ticks)
    # Dates are wide, and must fit a phone.
    ticks = ticks[::2] if len(ticks) > (3 if hourly else 4) else ticks
    time = replace(counting, ticks={at: named(at) for at in ticks})

    def shares(title: str, share_of: Callable[[Period], float | None], caption: str) -> Plot | None:
        known = [(one, share) for one in periods if (share := share_of(one)) is not None]
        if not known:
            return None
        points = [(place(one), share) for one, share in known]
        tips = [f"{named(at)}: {share:.1%}" for at, share in points]
        alarms = [
            Line("Drifted", "failed", [point], [f"{tip}, drifted"])
            for (one, _), point, tip in zip(known, points, tips, strict=True)
            if one.drifted
        ]
        # Each is a line of one point, so that nothing joins two periods with calm ones between.
        alarms[1:] = [replace(alarm, name="") for alarm in alarms[1:]]
        axis = Axis.of_shares([share + room for _, share in points for room in (-0.02, 0.02)])
        return Plot(title, time, axis, [Line("", "candidate", points, tips), *alarms], caption)

    requests = dict.fromkeys(range(place(periods[-1]) + 1), 0)
    requests |= {place(period): period.requests for period in periods}
    tips = [f"{named(at)}: {count:,}" for at, count in requests.items()]
    volume = Plot(
        "Logged requests",
        time,
        Axis.over([0, max(5, *requests.values())], "{:,.0f}".format),
        [Line("", "candidate", list(requests.items()), tips)],
        "Those that the server kept, which may be a sample.",
    )
    accuracy = shares(
        "Estimated accuracy", lambda one: one.estimated_accuracy, "Estimated without labels."
    )
    plots = [
        volume,
        shares(
            "New texts",
            lambda one: one.new_share,
            "At least this share is unlike the training texts.",
        ),
        shares("Unsure answers", lambda one: one.unsure_share, "Those that are not confident."),
        accuracy and _with_intervals(accuracy, [(place(p), p.accuracy_interval) for p in periods]),
    ]
    return [plot for plot in plots if plot]


def _with_intervals(
    plot: Plot, intervals: Sequence[tuple[int, tuple[float, float] | None]]
) -> Plot:
    bars = [
        Line("", "faint", [(at, end) for end in interval]) for at, interval in intervals if interval
    ]
    lines = [*bars, *plot.lines]
    axis = Axis.of_shares([share for line in lines for _, share in line.points])
    return replace(plot, y=axis, lines=lines, caption=f"{plot.caption} Bars are intervals.")
