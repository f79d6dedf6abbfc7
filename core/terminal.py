"""Users' text, made safe to show on a terminal."""

import io
import re
import sys
from collections.abc import Collection

# C0 and C1 controls, line separators, and the marks that reorder what follows them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def allow_any_text() -> None:
    """Spell out what the terminal's encoding lacks, as Python does only on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """`text` with each control character spelled out, as in `\\x1b`."""
    if keep_lines:
        return "\n".join(printable(line) for line in text.split("\n"))
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode("ascii"), text)


def some_of(names: Collection[str], most: int = 10) -> str:
    """The first few names in order, quoted, and how many more there are."""
    shown = ", ".join(map(repr, sorted(names)[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
