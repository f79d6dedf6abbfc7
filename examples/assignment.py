"""Which split each row goes to. Needs only keys and labels, and no TensorFlow."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator

from reviewflow.corpus.splits import GATE_SHARE, split_positions
from reviewflow.examples.staging import SPLIT_KEY, read_staged, staged_files
from reviewflow.features import EMPTY, KEY, LABEL
from reviewflow.section import Section
from reviewflow.storage import Location


class StagedSpan(Section):
    name: str
    folder: Annotated[str, BeforeValidator(str)]
    """A path or a URL."""


class ExampleSources(Section):
    """Everything that decides the Examples artifact."""

    spans: list[StagedSpan]
    """Oldest first."""
    eval_span: StagedSpan | None = None
    unlabelled: StagedSpan | None = None
    spellings: dict[str, str]
    """The class that each label in the files stands for."""
    validation_share: float


class Split(IntEnum):
    NONE = 0
    TRAIN = 1
    VALIDATION = 2
    GATE = 3
    UNLABELLED = 4


@dataclass(frozen=True)
class Assignment:
    files: list[tuple[StagedSpan, Location, int]]
    """Each with its number of rows."""
    splits: np.ndarray
    """A Split for each row of `files`, in order."""
    labels: np.ndarray
    """Each row's class, as an index into `classes`."""
    classes: list[str]
    superseded: int
    """Rows left out because a newer span holds the same text."""
    seen_in_training: int
    """Rows left out of the gate because the same text is trained on."""

    def counts(self, *splits: Split) -> Counter[str]:
        found = np.bincount(self.labels[np.isin(self.splits, splits)])
        return Counter({self.classes[i]: int(rows) for i, rows in enumerate(found) if rows})

    def by_file(self) -> Iterator[tuple[StagedSpan, Location, np.ndarray]]:
        start = 0
        for span, path, rows in self.files:
            yield span, path, self.splits[start : start + rows]
            start += rows


def assign_splits(sources: ExampleSources) -> Assignment:
    """Split by hash, so that a row keeps its split whatever else arrives.

    A text is in one split only. The gate holds each pair of text and label once.
    """
    spans = [*sources.spans, *filter(None, [sources.eval_span, sources.unlabelled])]
    found = [(age, path) for age, span in enumerate(spans) for path in staged_files(span.folder)]
    tables = [read_staged(path, [KEY, SPLIT_KEY, LABEL, EMPTY]) for _, path in found]
    files = [(spans[age], path, len(t)) for (age, path), t in zip(found, tables, strict=True)]
    rows = pa.concat_tables(tables)
    keys = rows[KEY].to_numpy()
    age = np.repeat([age for age, _ in found], [len(table) for table in tables])
    classes, labels = _class_indices(rows[LABEL], sources.spellings)

    positions = split_positions(rows[SPLIT_KEY].to_numpy())
    splits = np.full(len(keys), Split.TRAIN, np.int8)
    splits[positions < GATE_SHARE + (1 - GATE_SHARE) * sources.validation_share] = Split.VALIDATION
    # Rows at the gate's positions are never trained on, even where --eval replaces them.
    splits[positions < GATE_SHARE] = Split.NONE if sources.eval_span else Split.GATE
    # Empty texts share one key, and would swamp a small split.
    splits[rows[EMPTY].to_numpy() == 1] = Split.TRAIN

    own = age < len(sources.spans)
    superseded = np.zeros(len(keys), bool)
    superseded[own] = _has_newer_copy(keys[own], age[own])
    splits[superseded] = Split.NONE
    splits[~own] = Split.UNLABELLED
    if sources.eval_span:
        splits[age == len(sources.spans)] = Split.GATE

    def within(*chosen: Split) -> np.ndarray:
        return np.isin(splits, chosen)

    untrained_class = ~np.isin(labels, labels[within(Split.TRAIN)])
    splits[within(Split.VALIDATION) & untrained_class] = Split.TRAIN
    # Copies of a text can lie in two groups, or in both the data and --eval.
    splits[within(Split.VALIDATION) & np.isin(keys, keys[within(Split.TRAIN)])] = Split.NONE
    seen = within(Split.GATE) & np.isin(keys, keys[within(Split.TRAIN, Split.VALIDATION)])
    splits[seen] = Split.NONE
    labelled = within(Split.TRAIN, Split.VALIDATION, Split.GATE)
    splits[within(Split.UNLABELLED) & np.isin(keys, keys[labelled])] = Split.NONE

    gate = np.flatnonzero(within(Split.GATE))
    _, first = np.unique(np.stack([keys[gate], labels[gate]]), axis=1, return_index=True)
    splits[np.delete(gate, first)] = Split.NONE
    return Assignment(files, splits, labels, classes, int(superseded.sum()), int(seen.sum()))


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
