"""A row's label or tags, in the shapes that people and tools write them."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from reviewflow.corpus.columns.profile import Profile, as_flag
from reviewflow.corpus.columns.separators import split_tags
from reviewflow.corpus.limits import MAX_LABEL_CHARACTERS
from reviewflow.corpus.settings import LabelSettings
from reviewflow.corpus.table import Cells, Unreadable, as_text
from reviewflow.corpus.texts import fault_in

Written = str | list[str] | Unreadable
"""One label as it stands in a cell, which may be empty; any number of tags; or a fault."""

_NOT_CORRECTED = Unreadable("no correction", expected=True)
_NOT_A_FLAG = Unreadable("a tag's column that is neither 0 nor 1", "Write 0 or 1 in each.")
_NESTED = Unreadable(
    "a label that marks parts of the text", "Export labels for whole texts, or check --label."
)

_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++(?:\.\d*+)?"""
# As Python, JSON and NumPy print a list. NumPy writes no commas.
_ITEMS = rf"\s*+(?:(?:{_ITEM})[,\s]*+)*+"
_PRINTED_LIST = re.compile(
    rf"""\[{_ITEMS}\]|\((?=['"]){_ITEMS}\)|\{{{_ITEMS}\}}"""
    rf"""|\{{["']choices["']:\s*(?P<choices>\[{_ITEMS}\])\}}"""
)
_PRINTED_EMPTY = ("()", "set()")


@dataclass(frozen=True)
class LabelColumns:
    names: list[str]
    """Several are a column for each tag. None are left if there are only corrections."""
    group: str = ""
    """What all their names start with, as in `cats.POS`. Later rows may bring in more."""
    corrections: str | None = None
    """The column that overrules the others where it is filled in."""

    @property
    def titles(self) -> list[str]:
        """What to give `--label` to have them chosen."""
        title = self.corrections or self.group.removesuffix(".")
        return [title] if title else self.names


def label_reader(
    columns: LabelColumns, sample: Sequence[Cells], settings: LabelSettings
) -> Callable[[Cells], Written]:
    def of_cell(cell: Any) -> Written:
        return written_in(cell, settings.separator, keep_whole=settings.kind == "single")

    def of_flags(cells: Cells) -> Written:
        group = columns.group
        names = [name for name in cells if name.startswith(group)] if group else columns.names
        flags = [as_flag(as_text(cells.get(name))) for name in names]
        if None in flags:
            return _NOT_A_FLAG
        return [name.removeprefix(group) for name, on in zip(names, flags, strict=True) if on]

    def of_several(cells: Cells) -> Written:
        tags: list[str] = []
        for written in (of_cell(cells.get(name)) for name in columns.names):
            if isinstance(written, Unreadable):
                return written
            tags += [written] if isinstance(written, str) else written
        return tags

    def of_one(cells: Cells) -> Written:
        return of_cell(cells.get(columns.names[0]))

    def of_vector(cells: Cells) -> Written:
        if not isinstance(flags := written_in(cells.get(columns.names[0])), list):
            return flags
        return [str(place) for place, flag in enumerate(flags) if as_flag(flag)]

    def of_none(_: Cells) -> Written:
        return _NOT_CORRECTED

    read: Callable[[Cells], Written]
    if len(columns.names) == 1:
        read = of_vector if _are_vectors([row.get(columns.names[0]) for row in sample]) else of_one
    elif columns.names:
        flagged = all(Profile(row.get(name) for row in sample).flags for name in columns.names)
        read = of_flags if flagged else of_several
    else:
        read = of_none

    def corrected(cells: Cells) -> Written:
        correction = cells.get(columns.corrections or "")
        written = of_cell(correction) if as_text(correction).strip() else read(cells)
        return _NOT_CORRECTED if written == "" else written

    return corrected if columns.corrections else read


def written_in(cell: Any, separator: str | None = None, *, keep_whole: bool = False) -> Written:
    """With `keep_whole`, text that reads as a list of several is one label all the same."""
    if fault := fault_in(cell):
        return fault
    if isinstance(cell, list):
        nested = any(isinstance(item, list | dict) for item in cell)
        return _NESTED if nested else [as_text(item) for item in cell]
    text = as_text(cell)
    if text in _PRINTED_EMPTY:
        return []
    if text.lstrip().startswith(("[", "(", "{")) and len(text) <= 20 * MAX_LABEL_CHARACTERS:
        items = _printed_list(text.strip())
        if items is not None and not (keep_whole and len(items) > 1):
            return items
    return split_tags(text, separator) if separator and text.strip() else text


def _printed_list(text: str) -> list[str] | None:
    if match := _PRINTED_LIST.fullmatch(text):
        with suppress(ValueError, SyntaxError):
            return [_item(item) for item in re.findall(_ITEM, match["choices"] or text)]
    return None


def _item(printed: str) -> str:
    if printed[0] not in "'\"":
        return printed.removesuffix(".")
    return json.loads(printed) if printed[0] == '"' else ast.literal_eval(printed)


def _are_vectors(cells: list[Any]) -> bool:
    """Whether the lists are such as `[0, 1, 0]`, with a place for each tag."""
    lists = [written for written in map(written_in, cells) if written != ""]
    return (
        all(isinstance(one, list) and None not in map(as_flag, one) for one in lists)
        and len(sizes := set(map(len, lists))) == 1
        and min(sizes) > 1
    )
