"""How far back to look in the logs."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from reviewflow.errors import InputError

By = Literal["hour", "day"]
Since = datetime | timedelta | str
PERIOD_SECONDS: dict[str, int] = {"hour": 3600, "day": 86_400}
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment_of(since: Since) -> datetime:
    """From an age such as `12h`, or a date and time. One without a zone is this machine's."""
    with suppress(ValueError, OverflowError):
        if isinstance(since, str):
            age = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", since.strip())
            since = (
                timedelta(**{_UNITS[age[2]]: float(age[1])})
                if age
                else datetime.fromisoformat(since)
            )
        return datetime.now(UTC) - since if isinstance(since, timedelta) else since.astimezone(UTC)
    raise InputError(
        f"Cannot read {str(since)!r} as a time. Give an age such as 30m, 12h or 7d, or a date "
        "such as 2026-05-01."
    )
