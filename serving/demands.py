"""What a model takes to serve, as measured, and whether that is far more than another takes."""

import math
import statistics

from pydantic import BaseModel

_STANDARD_ERRORS = 3


class Demand(BaseModel):
    milliseconds: float
    """The mean, for a request of one text."""
    p99_milliseconds: float
    megabytes: float
    """Of the whole server."""

    @classmethod
    def of(cls, seconds: list[float], memory_bytes: int) -> "Demand":
        return cls(
            milliseconds=round(1000 * statistics.fmean(seconds), 2),
            p99_milliseconds=round(1000 * sorted(seconds)[math.ceil(0.99 * len(seconds)) - 1], 2),
            megabytes=round(memory_bytes / 1e6),
        )

    def __str__(self) -> str:
        return f"{self.milliseconds:,.1f} ms a text and {self.megabytes:,.0f} MB"


class Demands(BaseModel):
    candidate: Demand
    live: Demand | None = None
    too_dear: bool = False

    def __str__(self) -> str:
        beside = f"; the live model takes {self.live}" if self.live else ""
        return f"Serving it takes {self.candidate}{beside}."


def is_surely_slower(seconds: list[float], others: list[float], ratio: float) -> bool:
    """For the same texts, timed in turn. A few slow ones, as on a busy machine, prove nothing."""
    excess = [own - ratio * other for own, other in zip(seconds, others, strict=True)]
    if len(excess) < 2:
        return False
    error = statistics.stdev(excess) / math.sqrt(len(excess))
    return statistics.fmean(excess) > _STANDARD_ERRORS * error
