"""How each job is watched over."""

from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import urlsplit

from reviewflow.errors import InputError
from reviewflow.pipeline.schedule.chat import WebhookFormat

WEBHOOK_VARIABLE = "REVIEWFLOW_WEBHOOK"
_LONGEST_BACKOFF_SECONDS = 3600.0
_YEAR_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class JobPolicy:
    """Raises InputError for a value that cannot be."""

    timeout_seconds: float = 12 * 3600
    """For each attempt."""
    retries: int = 2
    """Further attempts after a failure, a timeout or a busy workspace."""
    backoff_seconds: float = 30
    """The wait before the first retry. It doubles each time, up to an hour."""
    webhook: str | None = field(default=None, repr=False)
    """Gets each job's outcome as JSON. Such URLs are secrets, so no message holds it."""
    webhook_format: WebhookFormat | None = None
    """Unset, that of the chat service whose URL it is, or else `json`."""

    def __post_init__(self) -> None:
        if not 0 < self.timeout_seconds <= _YEAR_SECONDS:
            raise InputError(f"--timeout must be above 0 and at most {_YEAR_SECONDS} seconds.")
        if not 0 <= self.retries <= 1000:
            raise InputError("--retries must be from 0 to 1000.")
        if not 0 <= self.backoff_seconds <= _LONGEST_BACKOFF_SECONDS:
            raise InputError(f"--backoff must be from 0 to {_LONGEST_BACKOFF_SECONDS:g} seconds.")
        if self.webhook is not None and not _is_web_address(self.webhook):
            raise InputError("The webhook must be an http:// or https:// URL with no spaces.")
        if self.webhook_format not in (None, *get_args(WebhookFormat)):
            raise InputError(f"--webhook-format takes: {', '.join(get_args(WebhookFormat))}.")

    def backoff_after(self, attempts: int) -> float:
        return min(self.backoff_seconds * 2 ** (attempts - 1), _LONGEST_BACKOFF_SECONDS)

    def arguments(self) -> list[str]:
        """As options of `reviewflow schedule`. Command lines are public, so not the webhook."""
        return [
            f"--timeout={self.timeout_seconds:.10g}",
            f"--retries={self.retries}",
            f"--backoff={self.backoff_seconds:.10g}",
            *[f"--webhook-format={self.webhook_format}"] * bool(self.webhook_format),
        ]


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        well_formed = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(well_formed) and url.isprintable() and " " not in url
