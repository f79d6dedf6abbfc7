"""A canary and the request logs, in words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewflow.api.canary_status import CanaryStatus, Latency
    from reviewflow.api.status import LogsStatus

_CHANGES_SHOWN = 3


def describe_canary(canary: "CanaryStatus") -> str:
    role = f"answers {100 * canary.share:g}% of the texts beside"
    doing = {
        "running": f"{'shadows' if canary.shadow else role} version {canary.live_version}.",
        "superseded": "has ended.",
    }.get(canary.state, f"was {canary.state}.")
    lines = [f"Canary: run {canary.run}, as version {canary.version}, {doing} {canary.reason}"]
    if canary.requests:
        skipped = f" It was too busy for {canary.skipped:,} more texts." * bool(canary.skipped)
        lines.append(
            f"Requests: {canary.requests:,}, with {canary.texts:,} texts. "
            f"Errors: {canary.errors:,}.{skipped}"
        )
    elif canary.state == "running":
        lines.append("No request has reached it yet. `reviewflow serve` loads it within seconds.")
    if canary.disagreement is not None:
        changes = "; ".join(
            f"{change.live or 'no tag'} → {change.canary or 'no tag'} ({change.texts:,})"
            for change in canary.changes[:_CHANGES_SHOWN]
        )
        lines.append(f"Disagreement: {canary.disagreement:.1%}{': ' * bool(changes)}{changes}.")
    if canary.latency_ms and canary.live_latency_ms:
        own, live = _times(canary.latency_ms), _times(canary.live_latency_ms)
        lines.append(f"Latency for a text: {own}. The live model's: {live}.")
    if canary.state == "running":
        lines.append(
            f"Put it live with `reviewflow promote {canary.run}`, or end it with "
            "`reviewflow canary --stop`."
        )
    return "\n  ".join(line.rstrip() for line in lines)


def _times(latency: "Latency") -> str:
    return f"median {latency.median:,.2f} ms, 95% within {latency.p95:,.2f} ms"


def describe_logs(logs: "LogsStatus") -> str:
    since = f" since {logs.oldest.astimezone():%Y-%m-%d %H:%M}" if logs.oldest else ""
    dropped = f" {logs.dropped:,} requests could not be logged." * bool(logs.dropped)
    return f"Request logs: {logs.size_bytes / 1e6:,.1f} MB{since}.{dropped}"
