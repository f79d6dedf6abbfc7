"""Each row's class or tags, and whether a table's rows turned out to have one class each."""

from collections.abc import Callable
from functools import lru_cache

from reviewflow.corpus.classes import DROPPED, NO_LABEL, Classes, tagged
from reviewflow.corpus.columns.label_cells import LabelColumns, Written, label_reader
from reviewflow.corpus.faults import Faults
from reviewflow.corpus.labels import tidy_label
from reviewflow.corpus.limits import MAX_CLASSES
from reviewflow.corpus.settings import LabelSettings
from reviewflow.corpus.table import Cells, Table, Unreadable, listed

_MOST_SLIPS = 0.01
_NOT_ANNOTATED = NO_LABEL._replace(expected=True)
_NO_TAG = Unreadable("no column marked 1", "Mark one column in each row.")
_SEVERAL_LABELS = Unreadable("more than one label", "Keep one, or set labels.kind=multiple.")


def labeller(
    table: Table, columns: LabelColumns, classes: Classes, settings: LabelSettings
) -> Callable[[Cells], Written]:
    """A function that gives a row's spelling, or its tags', or why it is skipped."""
    read = label_reader(columns, table.sample(), settings)
    wants_tags = settings.kind == "multiple"
    unlabelled = _NOT_ANNOTATED if table.partly_labelled else NO_LABEL
    untagged = _NO_TAG if len(columns.names) > 1 else _NOT_ANNOTATED

    def label(cells: Cells) -> Written:
        written = read(cells)
        if isinstance(written, Unreadable):
            return written
        if isinstance(written, list):
            classes.in_lists.update(map(tidy_label, written))
        elif not wants_tags or (table.partly_labelled and not written.strip()):
            name = classes.spelling(written)
            return unlabelled if name is NO_LABEL else name
        tags = classes.spellings([written] if isinstance(written, str) else written)
        if wants_tags or isinstance(tags, Unreadable):
            return tags
        if tags:
            return tags[0] if len(tags) == 1 else _SEVERAL_LABELS
        return DROPPED if DROPPED in map(classes.spelling, written) else untagged

    if len(columns.names) != 1 or columns.corrections:
        return label
    [name] = columns.names
    of_value = lru_cache(2 * MAX_CLASSES, typed=True)(lambda cell: label({name: cell}))

    def remembered(cells: Cells) -> Written:
        cell = cells.get(name)
        is_short = type(cell) is int or (type(cell) is str and len(cell) < 100)
        return of_value(cell) if is_short else label(cells)

    return remembered


def require_one_label_each(
    table: Table, labels: LabelColumns, faults: Faults, classes: Classes
) -> None:
    """A few rows with several labels are slips, and are skipped. More than that are tags."""
    if faults.count(NO_LABEL):  # they may be rows with no tag
        classes.require_unjoined(table.file, only_if_certain=True)
    meant = faults.count(_SEVERAL_LABELS) > max(_MOST_SLIPS * faults.rows, 1)
    if not (meant or faults.are_many(_SEVERAL_LABELS, _NO_TAG)):
        return
    file, row = faults.first_place(_SEVERAL_LABELS, _NO_TAG)
    advice = "Keep one label for each text, or drop the others in labels.map."
    if len(labels.names) > 1:
        advice = "If one of these columns is the label, name it alone with --label."
    count = faults.count(_SEVERAL_LABELS, _NO_TAG)
    raise tagged(
        f"{file} has tags: {count:,} of {faults.rows:,} rows, first row {row}, have not one "
        "label but several or none",
        advice,
        listed(labels.names),
    )
