"""The texts in whatever a caller hands over: a list, a column or a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from reviewflow.errors import DataError
from reviewflow.features import TEXT, TEXT_SEPARATOR
from reviewflow.frames import Frame, index_of, values_of
from reviewflow.terminal import some_of

Given: TypeAlias = Any
"""One text, an iterable of them, or any table that `Frame` reads."""
Columns = str | Sequence[str] | None


@dataclass(frozen=True)
class Texts:
    values: list[str | None]
    """None where a text is missing."""
    index: Any = None
    """The row labels, if the texts came from pandas."""

    @classmethod
    def of(cls, given: Given, text: Columns = None, trained: Sequence[str] = ()) -> "Texts":
        """Of a table, the columns that `text` names, or else those that a model was trained on."""
        if isinstance(given, Texts):
            return given
        if frame := Frame.of(given):
            columns = [frame.values(name) for name in _chosen(frame, as_names(text), trained)]
            if len(set(map(len, columns))) > 1:
                raise DataError("The text columns differ in length.")
        elif text:
            raise DataError("text= names a table's columns, but these texts are not in a table.")
        else:
            columns = [values_of([given] if isinstance(given, str | bytes) else given)]
        texts = [[cell if type(cell) is str else _text(cell) for cell in c] for c in columns]
        joined = texts[0] if len(texts) == 1 else list(map(_joined, zip(*texts, strict=True)))
        return cls(joined, index_of(given))

    def encoded(self) -> list[bytes]:
        """Those that are not missing, as UTF-8."""
        return [text.encode(errors="replace") for text in self.values if text is not None]

    def spread(self, answers: Sequence[Any], missing: Any = None) -> list[Any]:
        """An answer for each of `encoded`, back in its place."""
        remaining = iter(answers)
        return [missing if text is None else next(remaining) for text in self.values]

    def __iter__(self) -> Iterator[str | None]:
        return iter(self.values)


def as_names(text: Columns) -> list[str]:
    return [] if text is None else [str(text)] if isinstance(text, str | int) else [*map(str, text)]


def _chosen(frame: Frame, named: list[str], trained: Sequence[str]) -> list[str]:
    has = f"It has {some_of(frame.names)}."
    if wanted := named or (trained if len(trained) > 1 else []):
        if lacking := [name for name in wanted if frame.find(name) is None]:
            why = (
                ""
                if named
                else f" The model reads {', '.join(map(repr, wanted))}; name others with text=."
            )
            raise DataError(f"The table has no column {lacking[0]!r}. {has}{why}")
        return [str(frame.find(name)) for name in wanted]
    if found := next(filter(None, map(frame.find, [*trained, TEXT])), None):
        return [found]
    if len(frame.names) == 1:
        return frame.names
    raise DataError(f"Name the table's text column with text=. {has}")


def _joined(parts: Sequence[str | None]) -> str | None:
    if all(part is None for part in parts):
        return None
    return TEXT_SEPARATOR.join(part or "" for part in parts)


def _text(cell: Any) -> str | None:
    if isinstance(cell, list) and len(cell) == 1:  # a row of an array with one column
        return _text(values_of(cell)[0])
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, str | int | float):
        return str(cell)
    if cell is None:
        return None
    raise DataError(
        f"Each text must be a string, and one is a {type(cell).__name__}. "
        "For several columns, give a table and name them with text=."
    )
