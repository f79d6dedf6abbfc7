"""How a canary has done, over all the servers that have tried it."""

from collections import Counter
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal

from pydantic import BaseModel

from reviewflow.notebook import Shown
from reviewflow.serving.traffic.trials import EndState, Limits, Trials, bucket_seconds

_CHANGES_SHOWN = 20


class Latency(BaseModel):
    median: float
    p95: float


class Change(BaseModel):
    live: str
    canary: str
    texts: int


class CanaryStatus(Shown, BaseModel):
    name: str
    run: int
    version: int
    """The number that its answers carry."""
    live_version: int
    """The version that it is compared with."""
    share: float
    """Of the texts, those that it now answers. 0 for a shadow, and after its end."""
    shadow: bool
    state: Literal["running"] | EndState
    reason: str
    started: datetime
    limits: Limits
    requests: int
    """Those in which it took part."""
    texts: int
    errors: int
    """Requests that it failed. The live model answered them."""
    skipped: int
    """Texts that a shadow let pass, as it was busy."""
    disagreement: float | None
    """The share of its texts on which it and the live model differ."""
    changes: list[Change]
    """The commonest of those differences."""
    latency_ms: Latency | None
    """For each text of a request."""
    live_latency_ms: Latency | None
    """In the same requests."""


def canary_status(trials: Trials) -> CanaryStatus | None:
    """Of the newest canary, even if it has ended. None if there has never been one."""
    if not (trial := trials.newest()):
        return None
    ending, tallies = trials.ending(trial), trials.tallies(trial)
    counts: dict[str, Any] = {
        name: sum(getattr(tally, name) for tally in tallies)
        for name in ("requests", "texts", "errors", "skipped", "compared", "differed")
    }
    changes = Counter[tuple[str, str]]()
    for tally in tallies:
        for before, after in tally.changes.items():
            changes.update({(before, answer): texts for answer, texts in after.items()})
    compared, differed = counts.pop("compared"), counts.pop("differed")
    return CanaryStatus(
        name=trials.name,
        **trial.model_dump(include={"run", "version", "live_version", "shadow", "started"}),
        share=0 if ending else trial.share,
        state=ending.state if ending else "running",
        reason=ending.reason if ending else "",
        limits=trial.limits,
        **counts,
        disagreement=differed / compared if compared else None,
        changes=[
            Change(live=live, canary=canary, texts=texts)
            for (live, canary), texts in changes.most_common(_CHANGES_SHOWN)
        ],
        latency_ms=_latency([tally.canary_times for tally in tallies]),
        live_latency_ms=_latency([tally.live_times for tally in tallies]),
    )


def _latency(histograms: list[Counter[int]]) -> Latency | None:
    times = sum(histograms, Counter[int]())
    buckets = sorted(times)

    def milliseconds(share: float) -> float:
        reached = zip(buckets, accumulate(times[bucket] for bucket in buckets), strict=True)
        bucket = next(bucket for bucket, count in reached if count >= share * times.total())
        return round(1000 * bucket_seconds(bucket), 3)

    return Latency(median=milliseconds(0.5), p95=milliseconds(0.95)) if times else None
