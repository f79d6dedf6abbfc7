"""Exports of Label Studio and doccano, as tables with one row and one answer for each task."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.label_cells import written_in
from reviewflow.corpus.labels import label_key
from reviewflow.corpus.table import Cells, Row, Table, Unreadable, as_text
from reviewflow.errors import DataError
from reviewflow.features import LABEL

_DISAGREEMENT = Unreadable("annotators who disagree, with no majority", expected=True)
_LISTS = ("annotations", "completions")
# In Label Studio's CSV and minimal JSON, which have a row for each annotation.
_BOOKKEEPING = frozenset({"annotationid", "annotator", "createdat", "updatedat", "leadtime"})


def with_annotations_resolved(table: Table) -> Table:
    """Cancelled annotations don't count. Of the rest, ground truth decides, or else a majority."""
    known = {names.plain(name): name for name in table.names}
    if {"id", "annotationid", "annotator"} <= known.keys():
        table.rows, table.partly_labelled = _merged_by_task(table.rows, known["id"]), True
    elif {"id", "text", "Comments", LABEL} <= set(table.names):  # doccano's CSV
        table.partly_labelled = True
    elif (column := next((n for n in _LISTS if n in table.names), None)) and _is_export(
        table, column
    ):
        _add_answers(table, column)
    return table


def _is_export(table: Table, column: str) -> bool:
    annotations = [one for row in table.sample() for one in _objects(row.get(column))]
    if any(name.startswith("data.") for name in table.names):
        return all("result" in one for one in annotations)
    return LABEL not in table.names and any(LABEL in one for one in annotations)


def _add_answers(table: Table, column: str) -> None:
    """A column for each question that the annotators answered."""
    questions: dict[str, None] = {}

    def answered(rows: Iterator[Row]) -> Iterator[Row]:
        for number, cells in rows:
            if isinstance(cells, dict):
                answers = _answers(_objects(cells.get(column)))
                questions.update(dict.fromkeys(answers))
                cells = cells | answers
            yield number, cells

    table.rows, table.keyed = answered(table.rows), True
    table.sample()
    if not questions and not table.look_further(questions.__contains__):
        raise DataError(
            f"{table.file} is a labelling tool's export in which no text has a label as a whole. "
            "Export tasks that were given choices, or give this file as --unlabelled."
        )
    table.rows = _with_no_choice(table.rows, column, questions)
    table.names = list(dict.fromkeys([*table.names, *questions]))
    table.annotated, table.partly_labelled = list(questions), True


def _with_no_choice(rows: Iterator[Row], column: str, questions: Collection[str]) -> Iterator[Row]:
    """A task that was submitted with nothing ticked has no tags. One that was skipped may have."""
    for number, cells in rows:
        if isinstance(cells, dict):
            standing = _standing(_objects(cells.get(column)))
            results = [result for one in standing for result in _objects(one.get("result"))]
            submitted = standing and all("result" in one for one in standing)
            if submitted and all(result.get("value") == {"choices": []} for result in results):
                cells = cells | {question: [] for question in questions}
        yield number, cells


def _standing(annotations: list[Cells]) -> list[Cells]:
    return [one for one in annotations if not (one.get("was_cancelled") or one.get("skipped"))]


def _objects(cell: Any) -> list[Cells]:
    return [item for item in cell if isinstance(item, dict)] if isinstance(cell, list) else []


def _answers(annotations: list[Cells]) -> Cells:
    standing = _standing(annotations)
    votes = defaultdict(list)
    by_user = defaultdict(list)
    for one in [one for one in standing if one.get("ground_truth")] or standing:
        if LABEL in one and "start_offset" not in one:  # doccano: an object for each tag
            by_user[as_text(one.get("user"))].append(one[LABEL])
        for result in _objects(one.get("result")):
            if (answer := _whole_text_answer(result.get("value"))) is not None:
                votes[as_text(result.get("from_name")) or LABEL].append(answer)
    if by_user:
        votes[LABEL] += by_user.values()
    return {question: _agreed(answers) for question, answers in votes.items()}


def _whole_text_answer(value: Any) -> Any:
    if not isinstance(value, dict) or value.get("start") is not None:
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        return ["/".join(map(as_text, path)) for path in paths if isinstance(path, list)]
    return value.get("choices") or value.get("rating")


def _agreed(votes: Sequence[Any]) -> Any:
    if all(vote == votes[0] for vote in votes):
        return votes[0]

    def meaning(vote: Any) -> frozenset[object]:
        written = written_in(vote)
        if isinstance(written, Unreadable):
            return frozenset([written])
        return frozenset(map(label_key, [written] if isinstance(written, str) else written))

    meanings = [meaning(vote) for vote in votes]
    [(commonest, count)] = Counter(meanings).most_common(1)
    return votes[meanings.index(commonest)] if 2 * count > len(votes) else _DISAGREEMENT


def _merged_by_task(rows: Iterator[Row], task_id: str) -> Iterator[Row]:
    def task(row: Row) -> object:
        return (isinstance(row[1], dict) and as_text(row[1].get(task_id))) or row[0]

    for _, group in groupby(rows, task):
        (number, first), *others = group
        if others and isinstance(first, dict):
            votes = defaultdict(list)
            for cells in [first, *(cells for _, cells in others if isinstance(cells, dict))]:
                for name, cell in cells.items():
                    if names.plain(name) not in _BOOKKEEPING and as_text(cell).strip():
                        votes[name].append(cell)
            first = first | {name: _agreed(answers) for name, answers in votes.items()}
        yield number, first
