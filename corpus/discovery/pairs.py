"""Paired files, in which row i of one is the label of row i of the other."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from reviewflow.corpus.columns import names
from reviewflow.corpus.columns.profile import Profile
from reviewflow.corpus.formats.detect import TABLE_SUFFIXES, first_lines
from reviewflow.corpus.formats.streams import File
from reviewflow.corpus.table import Row, Table, Unreadable, as_text
from reviewflow.errors import DataError
from reviewflow.features import LABEL

Pair = tuple[File, File]
"""The texts and their labels."""

_LABEL_WORDS = frozenset({"label", "labels", "target", "targets", "y"})
_TEXT_WORDS = names.TEXT | {"data", "docs", "documents", "in", "input", "inputs", "seq", "x"}
_FORMAT_WORDS = frozenset({"txt", *(suffix[1:] for suffix in TABLE_SUFFIXES)})
_MOST_FILES = 100


def pairs_among(files: Sequence[File]) -> list[Pair]:
    """Files whose names differ only as `train_text.txt` and `train_labels.txt` do."""
    if len(files) > _MOST_FILES or any(len(file.parts) > 1 for file in files):
        return []
    words = [(file, set(names.words(file.plain_name.name)) - _FORMAT_WORDS) for file in files]
    pairs = []
    for labels, own in words:
        if own.isdisjoint(_LABEL_WORDS):
            continue
        partners = [
            file
            for file, other in words
            if other.isdisjoint(_LABEL_WORDS)
            and other - _TEXT_WORDS == own - _LABEL_WORDS - _TEXT_WORDS
        ]
        if len(partners) == 1 and _holds_no_texts(labels):
            pairs.append((partners[0], labels))
    return pairs


def lists_labels(file: File) -> bool:
    """Whether a text file has several lines, all short and of a few kinds."""
    lines = Profile(first_lines(file) or [])
    return len(lines.values) > 1 and lines.classes


def _holds_no_texts(file: File) -> bool:
    """`y.txt` could be one document of many, and `reviews_labels.csv` a whole table."""
    lines = Profile(first_lines(file) or [])
    return lines.rows != 1 and (lines.mean_words < 4 or lines.repeats)


def paired(texts: Table, labels: Table) -> Table:
    """The texts' table, with the columns of the labels'. Columns that both have must agree."""
    # pandas writes its index first, in a column with no name.
    columns = labels.names[1:] if labels.names[:-1] == ["1"] else labels.names
    alone = columns[0] if len(columns) == 1 else None
    shared = [] if alone else [name for name in columns if name in texts.names]

    def rows() -> Iterator[Row]:
        for text_row, label_row in zip_longest(texts.rows, labels.rows):
            if text_row is None or label_row is None:
                longer, (number, _) = (texts, text_row) if text_row else (labels, label_row)
                raise DataError(
                    f"{texts.file} and {labels.file} must have as many rows, but {longer.file} "
                    f"goes on alone from row {number}. Give each text one label, in order."
                )
            (number, cells), (_, answer) = text_row, label_row
            if isinstance(cells, Unreadable) or isinstance(answer, Unreadable):
                yield number, cells if isinstance(cells, Unreadable) else answer
            elif differing := [
                n for n in shared if as_text(cells.get(n)) != as_text(answer.get(n))
            ]:
                raise DataError(
                    f"{texts.file}, row {number}: its {differing[0]!r} is not that of the same row "
                    f"in {labels.file}. Put both files in the same order."
                )
            else:
                yield number, cells | ({LABEL: answer.get(alone)} if alone else answer)

    joined = list(dict.fromkeys([*texts.names, *([LABEL] if alone else columns)]))
    return Table(texts.file, joined, rows(), texts.notes, fixed=texts.fixed and bool(alone))
