"""Which split and fold each row goes to. Needs no text, and no TensorFlow."""

from collections import Counter
from collections.abc import Iterator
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
from reviewflow.features import (
    CORRECTIONS_SPAN,
    EMPTY,
    FOLD,
    GROUP,
    JUDGED,
    KEY,
    LABEL,
    NO_FOLD,
    SKETCH,
    TYPICAL,
)
from reviewflow.section import Section
from reviewflow.storage import Location
from reviewflow.tasks.tags import respelt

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
    tagged: bool = False
    """A label is any number of tags. `spellings` then maps single tags, and sets no row aside."""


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
    """For tags, each combination of them."""
    splits: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    judged: np.ndarray
    typical: np.ndarray
    has_eval_rows: bool
    superseded: int
    """Rows left out because a newer span, other than the corrections, holds the same text."""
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
        gained[TYPICAL] = self.typical.astype(np.int64)
        for span, path, count in self.files:
            rows = slice(start, start := start + count)
            yield span, path, self.splits[rows], {k: v[rows] for k, v in gained.items()}


@dataclass(frozen=True)
class _Rows:
    """What is known of each staged row before it has a split."""

    keys: np.ndarray
    sketches: np.ndarray
    labels: np.ndarray
    strata: np.ndarray
    """What every split and fold should have its share of: the class. Tagged rows are all alike."""
    original: np.ndarray
    """The place of the first row that it is a copy of, or nearly."""
    groups: np.ndarray
    used: np.ndarray
    """Of the data itself, with a class, and not superseded."""
    superseded: np.ndarray
    """By a newer span of the user's own."""
    for_eval: np.ndarray
    unlabelled: np.ndarray
    typical: np.ndarray
    """Used, and like the texts to come, so fit to judge or calibrate on."""

    def copies_of(self, chosen: np.ndarray) -> np.ndarray:
        return np.isin(self.original, self.original[chosen]) | np.isin(self.keys, self.keys[chosen])


def assign_splits(sources: ExampleSources) -> Assignment:
    """Split by hash, so that a row of large data keeps its split whatever else arrives.

    Near copies are in one split and one fold, and the gate judges one of them for each label.
    """
    spans = [*sources.spans, *filter(None, [sources.eval_span, sources.unlabelled])]
    found = [(age, path) for age, span in enumerate(spans) for path in staged_files(span.folder)]
    tables = [read_staged(path, [KEY, SPLIT_KEY, LABEL, EMPTY, SKETCH]) for _, path in found]
    files = [(spans[age], path, len(t)) for (age, path), t in zip(found, tables, strict=True)]
    ages = np.repeat([age for age, _ in found], [len(table) for table in tables])
    classes, rows = _described(pa.concat_tables(tables), ages, sources)

    distinct = len(np.unique(rows.original[rows.typical]))
    crossed = distinct < CROSSED_BELOW and rows.used.sum() <= _MOST_CROSSED_ROWS
    splits, folds = _dealt(rows, sources, crossed=crossed)
    seen = _keep_copies_apart(rows, splits, crossed=crossed)
    judged = _judged(rows, splits, folds)
    splits[(splits == Split.GATE) & ~judged] = Split.NONE
    return Assignment(
        *(files, rows.keys, rows.labels, classes, splits, rows.groups, folds, judged, rows.typical),
        has_eval_rows=bool(sources.eval_span),
        superseded=int(rows.superseded.sum()),
        seen_in_training=seen,
        near_copies=len(np.unique(rows.keys[rows.used])) - len(np.unique(rows.original[rows.used])),
    )


def _described(
    staged: pa.Table, ages: np.ndarray, sources: ExampleSources
) -> tuple[list[str], _Rows]:
    """`ages` are the places of the rows' spans: the data's, then --eval, then --unlabelled."""
    keys, sketches = staged[KEY].to_numpy(), from_column(staged[SKETCH])
    classes, labels = _class_indices(staged[LABEL], sources)
    strata = np.zeros_like(labels) if sources.tagged else labels
    own = ages < len(sources.spans)
    of_eval = (ages == len(sources.spans)) & bool(sources.eval_span)
    classed = sources.tagged | np.isin(classes, list(sources.spellings.values()))[labels]
    superseded = np.zeros(len(keys), bool)
    superseded[own & classed] = _has_newer_copy(keys[own & classed], ages[own & classed])
    used = own & classed & ~superseded
    corrections = [age for age, span in enumerate(sources.spans) if span.name == CORRECTIONS_SPAN]
    superseded &= ~np.isin(keys, keys[np.isin(ages, corrections)])

    original = np.arange(len(keys))
    for part in map(np.flatnonzero, (own, of_eval)):
        original[part] = part[originals(keys[part], sketches[part], labels[part])]
    split_keys = staged[SPLIT_KEY].to_numpy()

    picked = np.isin(ages, [age for age, span in enumerate(sources.spans) if span.mistakes])
    # A text that an ordinary span holds too was not picked for being hard.
    picked &= ~np.isin(original, original[~picked])
    if (used & ~picked).any():
        # A class that has no other rows must be judged and calibrated on these.
        picked &= np.isin(strata, strata[used & ~picked])
    return classes, _Rows(
        *(keys, sketches, labels, strata, original),
        groups=np.where(split_keys == keys, split_keys[original], split_keys),
        used=used,
        superseded=superseded,
        for_eval=of_eval & classed,
        unlabelled=~own & ~of_eval,
        # Empty texts share one key, and would swamp a small split.
        typical=used & ~picked & (staged[EMPTY].to_numpy() == 0),
    )


def _dealt(rows: _Rows, sources: ExampleSources, *, crossed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's split and fold, as its group has them."""
    free = rows.typical.copy()
    free[free] = ~_indispensable(rows.original[free], rows.strata[free])
    positions = split_positions(rows.groups)
    splits = np.where(rows.used, Split.TRAIN, Split.NONE).astype(np.int8)
    last_validating = GATE_SHARE + (1 - GATE_SHARE) * sources.validation_share
    splits[free & (positions >= GATE_SHARE) & (positions < last_validating)] = Split.VALIDATION
    folds = np.full(len(splits), NO_FOLD)
    if crossed:
        folds[free] = dealt_to_folds(rows.groups[free], rows.strata[free])
    else:
        # Never trained on, even where --eval replaces them, so that a later run can judge on them.
        splits[free & (positions < GATE_SHARE)] = Split.NONE if sources.eval_span else Split.GATE
    splits[rows.for_eval] = Split.GATE
    splits[rows.unlabelled] = Split.UNLABELLED
    untrained = ~np.isin(rows.strata, rows.strata[splits == Split.TRAIN])
    splits[(splits == Split.VALIDATION) & untrained] = Split.TRAIN
    return splits, folds


def _keep_copies_apart(rows: _Rows, splits: np.ndarray, *, crossed: bool) -> int:
    """Copies of a text can lie in two of the user's groups, or in both the data and --eval.

    Changes `splits`, and gives the number of rows that leave the gate.
    """
    torn = (splits == Split.VALIDATION) & rows.copies_of(splits == Split.TRAIN)
    splits[torn] = Split.TRAIN if crossed else Split.NONE
    fitted = np.isin(splits, [Split.TRAIN, Split.VALIDATION])
    seen = (splits == Split.GATE) & rows.copies_of(fitted)
    if (given := rows.for_eval).any():
        known = rows.sketches[fitted], rows.labels[fitted]
        seen[given] |= near_known(rows.sketches[given], rows.labels[given], *known)
    splits[seen] = Split.NONE
    labelled = fitted | (splits == Split.GATE)
    splits[rows.unlabelled & np.isin(rows.keys, rows.keys[labelled])] = Split.NONE
    return int(seen.sum())


def _judged(rows: _Rows, splits: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The first of each set of copies with each label, unless the set lies in two folds."""
    used = rows.used
    in_two_folds = used.copy()
    in_two_folds[used] = folds[used] != folds[used][first_of(rows.original[used])]
    judged = (splits == Split.GATE) | ((folds != NO_FOLD) & ~rows.copies_of(in_two_folds))
    cells = (rows.original * (rows.labels.max() + 1) + rows.labels)[judged]
    judged[judged] = first_of(cells) == np.arange(len(cells))
    return judged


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
    written: pa.ChunkedArray, sources: ExampleSources
) -> tuple[list[str], np.ndarray]:
    found = pc.unique(written)
    names = [respelt(label, sources.spellings, sources.tagged) for label in found.to_pylist()]
    classes, indices = np.unique(np.array(names, object), return_inverse=True)
    return classes.tolist(), indices[pc.index_in(written, found).to_numpy()]


def _has_newer_copy(keys: np.ndarray, age: np.ndarray) -> np.ndarray:
    distinct, text = np.unique(keys, return_inverse=True)
    newest = np.zeros(len(distinct), age.dtype)
    np.maximum.at(newest, text, age)
    return age < newest[text]
