"""What the chart macros draw. Places are percentages, so charts stretch and their text does not."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from reviewflow.tasks.metrics import interval_of

Tone = Literal["candidate", "live", "quiet", "faint", "guide", "failed"]
Point = tuple[float, float]

_MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    title: str = ""

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @classmethod
    def over(
        cls, values: Iterable[float], label: Callable[[float], str] = "{:g}".format, title: str = ""
    ) -> Self:
        """From a round number at or below all the values to one at or above them."""
        low, high = _extent(values)
        step = _round_step(high - low)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [round(number * step, 12) for number in range(first, last + 1)]
        return cls(ticks[0], ticks[-1], {tick: label(tick) for tick in ticks}, title)

    @classmethod
    def of_shares(cls, values: Iterable[float] = (0, 1), title: str = "") -> Self:
        low, high = _extent(values)
        return cls.over([max(low, 0), min(high, 1)], lambda share: f"{share * 100:g}%", title)

    @classmethod
    def counting(cls, first: int, last: int, title: str) -> Self:
        """Whole numbers, with a little room at both ends."""
        step = max(round(_round_step(max(last - first, 1))), 1)
        ticks = range(math.ceil(first / step) * step, last + 1, step)
        room = max((last - first) / 25, 0.25)
        return cls(first - room, last + room, {tick: f"{tick:,}" for tick in ticks}, title)


def _extent(values: Iterable[float]) -> Point:
    ordered = sorted(values)
    room = 0.01 * max(abs(ordered[0]), 1)
    if ordered[-1] - ordered[0] < room / 10:
        return ordered[0] - room * (ordered[0] != 0), ordered[-1] + room
    return ordered[0], ordered[-1]


def _round_step(span: float) -> float:
    scale = 10.0 ** math.floor(math.log10(span / _MOST_STEPS))
    return next(scale * m for m in (1, 2, 5, 10) if span / (scale * m) <= _MOST_STEPS + 1e-9)


@dataclass(frozen=True)
class Line:
    name: str
    """Empty to leave it out of the legend."""
    tone: Tone
    points: Sequence[Point]
    tips: Sequence[str] = ()
    """If given, each point is a dot with this tooltip."""


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    caption: str = ""


@dataclass(frozen=True)
class Estimate:
    tone: Tone
    value: float
    low: float
    high: float

    @classmethod
    def of_share(cls, tone: Tone, share: float, rows: int) -> Self:
        return cls(tone, share, *interval_of(share, rows))


@dataclass(frozen=True)
class Bar:
    """One row of a chart of intervals."""

    name: str
    rows: int
    figure: str
    estimates: Sequence[Estimate]


@dataclass(frozen=True)
class Bars:
    title: str
    axis: Axis
    ranges: Sequence[Bar]
    caption: str = ""
    limit: float | None = None
    """Where a dashed line is drawn."""


def ends_of(ranges: Iterable[Bar]) -> list[float]:
    return [end for one in ranges for found in one.estimates for end in (found.low, found.high)]
