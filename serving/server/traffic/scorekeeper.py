"""Counts how a canary does beside the live model, and says when it has failed."""

import math
from collections import Counter, deque

from reviewflow.serving.server.inference.answers import Answers
from reviewflow.serving.traffic.trials import Limits, Tally, time_bucket

_RECENT_REQUESTS = 100
_FEWEST_COMPARED = 100
_STANDARD_ERRORS = 3
"""It is asked after every request, so chance needs a wide berth."""
_MOST_CHANGES = 1000


class Scorekeeper:
    def __init__(self) -> None:
        self.tally = Tally()
        self._recent: deque[str | None] = deque(maxlen=_RECENT_REQUESTS)
        self._changes = 0

    def answered(self, texts: int, seconds: float, live_seconds: float) -> None:
        """The times are for each text, since in a batch the live model has more of them."""
        self._count(texts, None)
        self.tally.canary_times[time_bucket(seconds)] += 1
        self.tally.live_times[time_bucket(live_seconds)] += 1

    def failed(self, texts: int, fault: str) -> None:
        """`fault` is stored, so it must not quote the request."""
        self._count(texts, fault)
        self.tally.errors += 1

    def compare(self, live: Answers, canary: Answers) -> None:
        tally = self.tally
        tally.compared += len(live.labels)
        for before, after in zip(live.labels, canary.labels, strict=True):
            if set(before) != set(after):
                tally.differed += 1
                old, new = " + ".join(before), " + ".join(after)
                known = new in tally.changes.get(old, ())
                if known or self._changes < _MOST_CHANGES:
                    tally.changes.setdefault(old, Counter())[new] += 1
                    self._changes += not known

    def fault(self, limits: Limits) -> str | None:
        """Why the canary must go, if it must."""
        tally, most = self.tally, limits.max_disagreement
        if self._recent and self._recent[-1]:
            errors = len(self._recent) - self._recent.count(None)
            if errors > limits.max_errors * _RECENT_REQUESTS:
                return (
                    f"It failed {errors} of its last {len(self._recent)} requests. "
                    f"The last error was {self._recent[-1]}."
                )
        if most is not None and tally.compared >= _FEWEST_COMPARED:
            share = tally.differed / tally.compared
            if share > most + _STANDARD_ERRORS * math.sqrt(most * (1 - most) / tally.compared):
                return (
                    f"It disagreed with the live model on {share:.1%} of {tally.compared:,} "
                    f"texts, and the limit is {most:.1%}."
                )
        return None

    def _count(self, texts: int, fault: str | None) -> None:
        self.tally.requests += 1
        self.tally.texts += texts
        self._recent.append(fault)
