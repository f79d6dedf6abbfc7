"""JSON and JSON Lines, in the shapes that pandas, APIs and people write."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import IO, Any

from reviewflow.corpus.columns.names import is_known
from reviewflow.corpus.formats.decoding import lines_of
from reviewflow.corpus.formats.grid import grid_table
from reviewflow.corpus.formats.parts import Part, choose_part
from reviewflow.corpus.formats.streams import File
from reviewflow.corpus.limits import (
    MAX_JSON_DEPTH,
    MAX_JSON_OBJECT_CHARACTERS,
    MAX_ROW_CHARACTERS,
    row_too_long,
)
from reviewflow.corpus.settings import DataSettings
from reviewflow.corpus.table import Cells, Row, Table, Unreadable, listed, peek, table_of_records
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT
from reviewflow.nesting import is_too_deep

SUFFIXES = frozenset({".json", ".jsonl", ".ndjson"})
START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')

_Values = Iterator[tuple[int, Any]]

_DECODER = json.JSONDecoder(strict=False)
_BLOCK_CHARACTERS = 1 << 16
_SPACE = re.compile(r"\s*")
_NOT_JSON = Unreadable("not valid JSON", "Write one JSON object on each line.")
_NOT_A_RECORD = Unreadable("not shaped like the other records", "Write each row as an object.")


def read_json(source: File, text: IO[str], data: DataSettings, part: Part) -> Table:
    file = source.name
    notes: list[str] = []
    start = text.tell()
    shape = text.read(MAX_ROW_CHARACTERS // 16).lstrip()
    text.seek(start)
    named_lines = source.suffix in (".jsonl", ".ndjson") and re.match(r"\{[^\r\n]", shape)
    if named_lines or _has_a_value_per_line(shape):
        values = _line_values(file, lines_of(text, file))
    elif shape.startswith("["):
        values = _array_values(file, text)
    else:
        values = _object_values(file, text, part, notes) if shape else iter(())
    first, values = peek((number, _from_spacy_pair(value)) for number, value in values)
    if 2 * sum(isinstance(value, list) for _, value in first) > len(first):
        grid = ((n, v if isinstance(v, list | Unreadable) else _NOT_A_RECORD) for n, v in values)
        table = grid_table(file, grid, data)
    else:
        table = table_of_records(file, _records(values))
    table.notes += notes
    return table


def _from_spacy_pair(value: Any) -> Any:
    match value:
        case [str(text), {"cats": dict(cats)}]:
            return {TEXT: text, "cats": cats}
    return value


def _has_a_value_per_line(start: str) -> bool:
    lines = [line.strip() for line in re.split("[\r\n]+", start, maxsplit=20)[:20] if line.strip()]
    if len(lines) < 2 or lines[0] in ("{", "["):
        return False
    if lines[0][0] == "[":
        return lines[0][-1] == "]" and lines[1][0] == "["
    whole = sum(line[0] + line.rstrip(",")[-1:] in ("{}", '""') for line in lines)
    return (lines[0][0] + lines[0][-1] == "{}") or (lines[0][-1] != "[" and 2 * whole >= len(lines))


def _line_values(file: str, lines: Iterator[str]) -> _Values:
    for number, line in enumerate(lines, 1):
        if not (line := line.strip()):
            continue
        try:
            value = _DECODER.decode(line.removesuffix(","))
        except RecursionError:
            raise _too_deep(file, number) from None
        except ValueError:
            value = _NOT_JSON
        if line.count("{") + line.count("[") > MAX_JSON_DEPTH:
            _require_shallow(file, number, value)
        yield number, value


def _array_values(file: str, text: IO[str]) -> _Values:
    """The items of a top-level array, holding little more than one at a time."""
    buffer, position, number = "", 0, 0

    def more() -> bool:
        nonlocal buffer, position
        if len(buffer) - position > MAX_ROW_CHARACTERS:
            raise row_too_long(file, number)
        block = text.read(max(_BLOCK_CHARACTERS, len(buffer) - position))
        if block:
            buffer, position = buffer[position:] + block, 0
        return bool(block)

    def next_character() -> str:
        nonlocal position
        while True:
            position = match.end() if (match := _SPACE.match(buffer, position)) else position
            if position < len(buffer) or not more():
                return buffer[position : position + 1]

    def next_value() -> Any:
        nonlocal position
        while True:
            try:
                value, end = _DECODER.raw_decode(buffer, position)
            except RecursionError:
                raise _too_deep(file, number) from None
            except ValueError as error:
                cause = getattr(error, "msg", "a number is too long")
                at_edge = len(buffer) - getattr(error, "pos", 0) < 16 or "Unterminated" in cause
                if not (at_edge and more()):
                    raise _invalid(f"{file}, record {number}", cause) from None
            else:
                if end < len(buffer) or not more():
                    position = end
                    return value

    mark = next_character()
    while mark in ("[", ","):
        position += 1
        if (mark := next_character()) in ("]", ""):
            break
        number += 1
        value = next_value()
        _require_shallow(file, number, value)
        yield number, value
        mark = next_character()
    position += 1
    if mark != "]" or next_character():
        cause = "the file ends too soon" if not mark else "expected a comma or the end of the list"
        raise _invalid(f"{file}, after record {number}", cause)


def _object_values(file: str, text: IO[str], part: Part, notes: list[str]) -> _Values:
    document = text.read(MAX_JSON_OBJECT_CHARACTERS + 1)
    if len(document) > MAX_JSON_OBJECT_CHARACTERS:
        raise DataError(
            f"{file} is one JSON object of more than {MAX_JSON_OBJECT_CHARACTERS:,} characters, "
            "which is the limit. Save it as JSON Lines, or as a list of records."
        )
    values, position = [], 0
    try:
        while (space := _SPACE.match(document, position)) and space.end() < len(document):
            value, position = _DECODER.raw_decode(document, space.end())
            values.append(value)
    except RecursionError:
        raise _too_deep(file, 1) from None
    except json.JSONDecodeError as error:
        raise _invalid(f"{file}, line {error.lineno}, column {error.colno}", error.msg) from None
    except ValueError:
        raise _invalid(file, "a number is too long") from None
    _require_shallow(file, 1, values)
    # Several values are indented records, one after another, as jq writes them.
    if len(values) == 1 and isinstance(values[0], dict):
        values = _rows_within(file, values[0], part, notes)
    return enumerate(values, 1)


def _rows_within(file: str, whole: Cells, part: Part, notes: list[str]) -> list[Any]:
    if isinstance(whole.get("data"), dict) and "annotations" in whole:  # one Label Studio task
        return [whole]
    members = list(whole.values())
    lists = {key: value for key, value in whole.items() if isinstance(value, list) and value}
    tables = {key: rows for key, rows in lists.items() if isinstance(rows[0], dict | list)}
    if "columns" in lists and "data" in tables:  # pandas: split
        return [lists["columns"], *tables["data"]]
    if len(tables) == 1 and not any(map(is_known, lists.keys() - tables.keys())):
        return next(iter(tables.values()))
    if tables and not any(map(is_known, lists)):
        if chosen := choose_part(list(tables), part, notes):
            return [row for key in chosen for row in tables[key]]
        raise DataError(
            f"{file} holds several lists of records: {listed(list(tables))}. "
            "Save the one to read in a file of its own."
        )
    if members and len(lists) == len(whole):
        if not any(is_known(key) and key.casefold() != "spam" for key in whole):
            notes.append("each key is taken as the class of the texts listed under it")
            return [{TEXT: text, LABEL: key} for key, texts in lists.items() for text in texts]
        return [dict(zip(whole, row, strict=True)) for row in zip_longest(*members)]
    if members and all(isinstance(member, dict) for member in members):
        if all(key.isdigit() for key in members[0]) or any(map(is_known, whole)):  # pandas: columns
            index = dict.fromkeys(key for member in members for key in member)
            return [{name: column.get(key) for name, column in whole.items()} for key in index]
        return members
    if len(members) > 100 and all(isinstance(member, int) for member in members):
        raise DataError(
            f"{file} is a word index of {len(members):,} words, not rows. Give the .npz file as "
            "the data, and this one with --set data.word_index=FILE."
        )
    return [whole]


def _records(values: _Values) -> Iterator[Row]:
    for number, value in values:
        if isinstance(value, dict):
            yield number, _flattened(value)
        elif isinstance(value, str):
            yield number, {TEXT: value}
        else:
            yield number, value if isinstance(value, Unreadable) else _NOT_A_RECORD


def _flattened(record: Cells) -> Cells:
    """`{"user": {"name": x}}` has the column `user.name`."""
    if dict not in map(type, record.values()):
        return record
    cells: Cells = {}
    for key, value in record.items():
        if isinstance(value, dict) and value.keys() == {"choices"}:  # Label Studio's several
            cells[key] = value["choices"]
        elif isinstance(value, dict):
            cells |= {f"{key}.{inner}": cell for inner, cell in _flattened(value).items()}
        else:
            cells[key] = value
    return cells


def _require_shallow(file: str, number: int, value: Any) -> None:
    if is_too_deep(value, MAX_JSON_DEPTH):
        raise _too_deep(file, number)


def _too_deep(file: str, number: int) -> DataError:
    return DataError(
        f"{file}, row {number}: JSON nested more than the limit of {MAX_JSON_DEPTH} levels deep. "
        "Keep only the fields that you need."
    )


def _invalid(where: str, cause: str) -> DataError:
    return DataError(f"{where}: not valid JSON ({cause}). Mend it there, or export the file again.")
