"""Prodigy's exports, in which a row's `answer` says whether its label holds."""

from collections.abc import Iterator, Sequence

from reviewflow.corpus.columns import names
from reviewflow.corpus.table import Row, Table, Unreadable, as_text, listed
from reviewflow.features import LABEL

_ANSWER, _CHOSEN = "answer", "accept"
_IGNORED = Unreadable("ignored by the annotator", expected=True)
_REJECTED = Unreadable("rejected by the annotator", expected=True)
_SKIPS = {"ignore": _IGNORED, "reject": _REJECTED}


def with_prodigy_answers(table: Table, asked: Sequence[str]) -> Table:
    """Only accepted rows count, unless the `asked` label is the answer itself."""
    sample = table.sample()
    answers = {as_text(row.get(_ANSWER)) for row in sample} - {""}
    column = _CHOSEN if _CHOSEN in table.names else LABEL
    if not answers or answers - {"accept", *_SKIPS} or column not in table.names:
        return table
    offered = sorted({as_text(row.get(LABEL)) for row in sample} - {""})
    if names.called({_ANSWER}, asked):
        table.rows = _without(table.rows, {"ignore": _IGNORED})
        return table
    if len(offered) == 1 and "reject" in answers:
        table.notes.append(
            f"each row says whether {listed(offered)} applies. To learn that, add --label answer"
        )
    table.rows, table.annotated = _without(table.rows, _SKIPS), [column]
    table.partly_labelled = True
    return table


def _without(rows: Iterator[Row], skips: dict[str, Unreadable]) -> Iterator[Row]:
    for number, cells in rows:
        answer = as_text(cells.get(_ANSWER)) if isinstance(cells, dict) else ""
        yield number, skips.get(answer, cells)
