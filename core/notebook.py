"""Results as HTML, for notebooks. Users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

MOST_ROWS = 20
_MOST_CHARACTERS = 300
_LEFT = ' style="text-align: left; vertical-align: top"'


class Shown:
    """Mixed into a pydantic model, it shows as a table of the fields that hold something."""

    def _repr_html_(self) -> str:
        fields = self.model_dump(mode="json")  # type: ignore[attr-defined]
        filled = {name: value for name, value in fields.items() if value not in (None, [], {})}
        return _table([], ([name, value] for name, value in filled.items()))


def rows_html(rows: Sequence[Mapping[str, Any]], total: int) -> str:
    """The first of `total` records, with a column for each key."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    return _table(names, ([row.get(name) for name in names] for row in rows)) + _rest(total)


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = ["".join(f"<th{_LEFT}>{_html(name)}</th>" for name in header)] if header else []
    lines += ["".join(f"<td{_LEFT}>{_html(cell)}</td>" for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _rest(total: int) -> str:
    return f"<p>and {total - MOST_ROWS:,} more</p>" if total > MOST_ROWS else ""


def _html(value: Any) -> str:
    if isinstance(value, dict):
        items = list(value.items())[:MOST_ROWS]
        if items and all(isinstance(fields, dict) for _, fields in items):
            return rows_html([{"": name, **fields} for name, fields in items], len(value))
        return _table([], items) + _rest(len(value))
    if isinstance(value, list):
        if value and all(isinstance(item, dict) for item in value):
            return rows_html(value[:MOST_ROWS], len(value))
        return "<br>".join(map(_html, value[:MOST_ROWS])) + _rest(len(value))
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    text = text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}…"
    # A notebook reads what lies between two dollar signs in one element as a formula.
    return escape(text).replace("$", "<span>$</span>")
