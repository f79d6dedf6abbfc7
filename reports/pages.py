"""Renders a template to a file. All that is not a template's own markup is escaped."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from jinja2 import Environment, PackageLoader, StrictUndefined

from reviewflow import __version__
from reviewflow.atomic import drafting, remove_drafts
from reviewflow.tasks.scores import figure
from reviewflow.tasks.tags import shown
from reviewflow.terminal import printable


def write_page(path: Path, template: str, **facts: Any) -> None:
    """The page appears by one rename. A draft that a crash left is replaced by the next one."""
    html = printable(environment().get_template(template).render(facts), keep_lines=True)
    path.parent.mkdir(exist_ok=True)
    # Not the workspace's lock: opening a report must never turn a run away.
    with FileLock(path.with_name(".lock")), drafting(path) as draft:
        remove_drafts(path.parent)
        draft.write_text(html, encoding="utf-8")


def shorten(name: str, length: int) -> str:
    """Cut from the middle, since long labels often differ only at their ends."""
    if len(name) <= length:
        return name
    head = (length - 1) // 2
    return f"{name[:head]}…{name[head + 1 - length :]}"


def compact(count: int) -> str:
    """At most four characters, for a small cell."""
    if count < 1_000:
        return str(count)
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.0f}M"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{difference * 100:+z.1f}".replace("-", "−")


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["release"] = __version__
    templates.tests["about"] = lambda note, *openings: note.startswith(openings)
    templates.filters |= {
        "compact": compact,
        "figure": figure,
        "label": shown,
        "number": "{:,}".format,
        "percent": _percent,
        "points": points,
        "shorten": shorten,
        "when": _when,
    }
    return templates
