"""Results go to standard output, and all else to standard error. Users' text stays text."""

import json
import sys
from typing import Any

from reviewflow.terminal import printable


def say(message: str) -> None:
    print(printable(message, keep_lines=True), file=sys.stderr, flush=True)


def show(result: str) -> None:
    print(printable(result, keep_lines=True), flush=True)


def show_json(result: Any) -> None:
    """Print a dataclass, a pydantic model or a dict as one JSON object."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(result, inf_nan_mode="null")), flush=True)


def show_table(header: list[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(printable(name))) for name in header), box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
