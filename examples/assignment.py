"""Which split and fold each row goes to. Needs no text, and no TensorFlow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator

from reviewflow.corpus.copies import first_of, near_known, originals
from reviewflow.corpus.near_copies import from_column
from reviewflow.corpus.splits import GATE_SHARE, split_positions
from reviewflow.examples.staging import SPLIT_KEY, read_staged, staged_files
from reviewflow.features import EMPTY, FOLD, GROUP, JUDGED, KEY, LABEL, NO_FOLD, SKETCH
from reviewflow.section import Section
from reviewflow.storage import Location

FOLDS = 5
# With fewer distinct texts, a tenth is too few to judge on, and all are cross-scored instead.
CROSSED_BELOW = 5_000
_MOST_CROSSED_ROWS = 25_000
# Near copies that make up more of their class than this can't be spared from training.
_MOST_HELD_OUT = 0.25


class StagedSpan(Section):
    name: str
    folder: Annotated[str, BeforeValidator(str)]
    """A path or a URL."""
    mistakes: bool = False
    """Its rows were picked because a model got them wrong, so they would judge unfairly."""


class ExampleSources(Section):
    """Everything that decides the Examples artifact."""

    spans: list[StagedSpan]
    """Oldest first."""
    eval_span: StagedSpan | None = None
    unlabelled: StagedSpan | None = None
    spellings: dict[str, str]
    """The class that each label in the files stands for. Rows with another label are set aside."""
    validation_share: float


class Split(IntEnum):
    NONE = 0
    TRAIN = 1
    VALIDATION = 2
    GATE = 3
    UNLABELLED = 4


@dataclass(frozen=True)
class Assignment:
    """Each array has a value for every row of `files`, in order."""

    files: list[tuple[StagedSpan, Location, int]]
    """Each with its number of rows."""
    keys: np.ndarray
    labels: np.ndarray
    """Indices into `classes`."""
    classes: list[str]
    splits: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    judged: np.ndarray
    has_eval_rows: bool
    superseded: int
    """Rows left out because a newer span holds the same text."""
    seen_in_training: int
    """Rows left out of the gate because the same text, or nearly, is trained on."""
    near_copies: int
    """Texts that are nearly, but not quite, an earlier one."""

    @property
    def crossed(self) -> bool:
        return bool((self.folds != NO_FOLD).any())

    def counts(self, split: Split) -> Counter[str]:
        """For the gate without rows of its own, those that are cross-scored."""
        crossing = split == Split.GATE and not self.has_eval_rows
        chosen = self.judged if crossing else self.splits == split
        found = np.bincount(self.labels[chosen])
        return Counter({self.classes[i]: int(rows) for i, rows in enumerate(found) if rows})

    def by_file(self) -> Iterator[tuple[StagedSpan, Location, np.ndarray, dict[str, np.ndarray]]]:
        """With its rows' splits, and the columns that they gain."""
        start, gained = 0, {GROUP: self.groups, FOLD: self.folds, JUDGED: self.judged}
        for span, path, count in self.files:
            rows = slice(start, start := start + count)
            yield span, path, self.splits[rows], {k: v[rows] for k, v in gained.items()}


def assign_splits(sources: ExampleSources) -> Assignment:
    """Split by hash, so that a row of large data keeps its split whatever else arrives.

    Near copies are in one split and one fold, and the gate judges one of them for each label.
    """
    spans = [*sources.spans, *filter(None, [sources.eval_span, sources.unlabelled])]
    found = [(age, path) for age, span in enumerate(spans) for path in staged_files(span.folder)]
    tables = [read_staged(path, [KEY, SPLIT_KEY, LABEL, EMPTY, SKETCH]) for _, path in found]
    files = [(spans[age], path, len(t)) for (age, path), t in zip(found, tables, strict=True)]
    rows = pa.concat_tables(tables)
    keys, sketches = rows[KEY].to_numpy(), from_column(rows[SKETCH])
    age = np.repeat([age for age, _ in found], [len(table) for table in tables])
    classes, labels = _class_indices(rows[LABEL], sources.spellings)

    own = age < len(sources.spans)
    of_eval = (age == len(sources.spans)) & bool(sources.eval_span)
    stray = ~np.isin(classes, list(sources.spellings.values()))[labels]
    superseded = np.zeros(len(keys), bool)
    superseded[own & ~stray] = _has_newer_copy(keys[own & ~stray], age[own & ~stray])
    used = own & ~stray & ~superseded

    original = np.arange(len(keys))
    for part in map(np.flatnonzero, (own, of_eval)):
        original[part] = part[originals(keys[part], sketches[part], labels[part])]
    split_keys = rows[SPLIT_KEY].to_numpy()
    groups = np.where(split_keys == keys, split_keys[original], split_keys)

    # A text that an ordinary span holds too was not picked for being hard.
    picked = np.array([span.mistakes for span in spans])[age]
    picked &= ~np.isin(original, original[~picked])
    # Empty texts share one key, and would swamp a small split.
    blank = rows[EMPTY].to_numpy() == 1
    free = used & ~picked & ~blank
    crossed = len(np.unique(original[free])) < CROSSED_BELOW and used.sum() <= _MOST_CROSSED_ROWS
    free[free] = ~_indispensable(original[free], labels[free])

    positions = split_positions(groups)
    splits = np.where(used, Split.TRAIN, Split.NONE).astype(np.int8)
    last_validating = GATE_SHARE + (1 - GATE_SHARE) * sources.validation_share
    splits[free & (positions >= GATE_SHARE) & (positions < last_validating)] = Split.VALIDATION
    folds = np.full(len(keys), NO_FOLD)
    if crossed:
        folds[free] = dealt_to_folds(groups[free], labels[free])
    else:
        # Never trained on, even where --eval replaces them, so that a later run can judge on them.
        splits[free & (positions < GATE_SHARE)] = Split.NONE if sources.eval_span else Split.GATE
    splits[of_eval & ~stray] = Split.GATE
    splits[~own & ~of_eval] = Split.UNLABELLED

    def within(*chosen: Split) -> np.ndarray:
        return np.isin(splits, chosen)

    def copies_of(chosen: np.ndarray) -> np.ndarray:
        return np.isin(original, original[chosen]) | np.isin(keys, keys[chosen])

    untrained_class = ~np.isin(labels, labels[within(Split.TRAIN)])
    splits[within(Split.VALIDATION) & untrained_class] = Split.TRAIN
    # Copies of a text can lie in two of the user's groups, or in both the data and --eval.
    torn = within(Split.VALIDATION) & copies_of(within(Split.TRAIN))
    splits[torn] = Split.TRAIN if crossed else Split.NONE
    fitted = within(Split.TRAIN, Split.VALIDATION)
    seen = within(Split.GATE) & copies_of(fitted)
    if of_eval.any():
        known = sketches[fitted], labels[fitted]
        seen[of_eval] |= near_known(sketches[of_eval], labels[of_eval], *known)
    splits[seen] = Split.NONE
    labelled = fitted | within(Split.GATE)
    splits[within(Split.UNLABELLED) & np.isin(keys, keys[labelled])] = Split.NONE

    in_two_folds = used.copy()
    in_two_folds[used] = folds[used] != folds[used][first_of(original[used])]
    judged = within(Split.GATE) | ((folds != NO_FOLD) & ~copies_of(in_two_folds))
    cells = (original * len(classes) + labels)[judged]
    judged[judged] = first_of(cells) == np.arange(len(cells))
    splits[within(Split.GATE) & ~judged] = Split.NONE
    return Assignment(
        *(files, keys, labels, classes, splits, groups, folds, judged),
        has_eval_rows=bool(sources.eval_span),
        superseded=int(superseded.sum()),
        seen_in_training=int(seen.sum()),
        near_copies=len(np.unique(keys[used])) - len(np.unique(original[used])),
    )


def _indispensable(original: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Rows without which too little of their class would be left to learn from."""
    cell = first_of(original * (labels.max(initial=0) + 1) + labels)
    copies, of_class = np.bincount(cell)[cell], np.bincount(labels)[labels]
    return (copies > 1) & (copies > _MOST_HELD_OUT * of_class)


def dealt_to_folds(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each class's groups go round the folds, the largest first."""
    names, first, group, sizes = np.unique(groups, True, True, True)
    order = np.lexsort((names, -sizes, labels[first]))
    folds = (np.argsort(order) % FOLDS)[group]
    # The fit without such a class's one fold would know nothing of it.
    spread = np.isin(labels, labels[folds != folds[first_of(labels)]])
    return np.where(spread, folds, NO_FOLD)


def _class_indices(
    written: Sequence[str], spellings: dict[str, str]
) -> tuple[list[str], np.ndarray]:
    found = pc.unique(written)
    names = [spellings.get(label, label) for label in found.to_pylist()]
    classes = sorted(set(names))
    indices = np.array([classes.index(name) for name in names], np.int64)
    return classes, indices[pc.index_in(written, found).to_numpy()]


def _has_newer_copy(keys: np.ndarray, age: np.ndarray) -> np.ndarray:
    distinct, text = np.unique(keys, return_inverse=True)
    newest = np.zeros(len(distinct), age.dtype)
    np.maximum.at(newest, text, age)
    return age < newest[text]
