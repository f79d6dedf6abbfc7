"""Labels and answers as matrices, so that a check holds for one class a text and for tags alike."""

from collections.abc import Collection, Sequence

import numpy as np
import scipy.sparse

from reviewflow.tasks.tags import tags_of


def as_marks(*columns: Collection[str]) -> tuple[list[str], list[scipy.sparse.csr_array]]:
    """Every class that occurs, and for each column [rows, classes] with 1 where a row has one."""
    names = sorted({tag for column in columns for label in set(column) for tag in tags_of(label)})
    return names, [_marks(column, names) for column in columns]


def _marks(labels: Collection[str], names: Sequence[str]) -> scipy.sparse.csr_array:
    places = {name: place for place, name in enumerate(names)}
    known = {label: [places[tag] for tag in tags_of(label)] for label in set(labels)}
    rows = [known[label] for label in labels]
    flat = np.array([place for row in rows for place in row], np.int32)
    ends = np.cumsum([0, *map(len, rows)])
    return scipy.sparse.csr_array((np.ones(len(flat)), flat, ends), (len(rows), len(names)))
