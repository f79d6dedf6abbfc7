"""Spellings of labels, and whether their classes can train a model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal

from reviewflow.corpus.limits import MAX_CLASSES
from reviewflow.corpus.table import counted, listed
from reviewflow.errors import DataError

MIN_ROWS = 16
FEW_ROWS_OF_A_CLASS = 8

# Numbers as spreadsheets rewrite them: 1.0, 1.00 and 1E+00. Neither 01 nor 1.10 is one.
_REWRITTEN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)\.0+|-?[0-9](\.[0-9]+)?[eE]\+0[0-9]")


def tidy_label(label: str) -> str:
    """A label without outer spaces, with its accents composed, and with 1.0 as 1."""
    label = unicodedata.normalize("NFC", label.strip())
    if _REWRITTEN_NUMBER.fullmatch(label) and (number := Decimal(label)) == int(number):
        return str(int(number))
    return label


def label_key(label: str) -> str:
    """The same for all spellings of one class."""
    return tidy_label(unicodedata.normalize("NFKC", label)).casefold()


def unify_labels(counts: Mapping[str, int], known: Sequence[str] = ()) -> dict[str, str]:
    """The class of each spelling: a `known` one if it matches, else the commonest spelling."""
    tidied = Counter[str]()
    for spelling, count in counts.items():
        tidied[tidy_label(spelling)] += count
    # Among equally common spellings, lower case comes first.
    commonest = sorted(tidied, key=lambda name: (-tidied[name], name.swapcase()))
    names: dict[str, str] = {}
    for name in [*known, *commonest]:
        names.setdefault(label_key(name), name)
    return {spelling: names[label_key(spelling)] for spelling in counts}


def require_few_classes(classes: Sequence[str], where: str = "The data") -> None:
    if len(classes) > MAX_CLASSES:
        raise DataError(
            f"{where} has more than the limit of {MAX_CLASSES:,} classes. "
            "If they are ids or texts, name the right column with --label.",
            f"{listed(classes[:3])} and so on",
        )


def require_trainable(counts: Mapping[str, int]) -> None:
    """Raise DataError for a single class, too many classes or too few rows."""
    classes = sorted(name for name, count in counts.items() if count)
    rows = sum(counts.values())
    require_few_classes(classes)
    if len(classes) == 1:
        raise DataError(
            "Every row has the same label, and a model needs at least two classes. "
            "Add rows of another class, or name another column with --label.",
            listed(classes),
        )
    if rows < MIN_ROWS:
        raise DataError(
            f"Too few rows: {counted(rows, 'labelled row')}, and training, validating and judging "
            f"a model take at least {MIN_ROWS}. Add more."
        )
    if 2 * len(classes) > rows:
        raise DataError(
            f"There are {len(classes):,} classes in {rows:,} rows, so most have a single row. If "
            "they are ids or texts, name the right column with --label.",
            f"{listed(classes[:3])} and so on",
        )


def rare_classes(counts: Mapping[str, int]) -> list[str]:
    """The classes with too few rows to be learnt well, rarest first."""
    rare = [name for name, count in counts.items() if 0 < count < FEW_ROWS_OF_A_CLASS]
    return sorted(rare, key=lambda name: (counts[name], name))
