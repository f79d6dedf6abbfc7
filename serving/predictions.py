"""A model's answers for some texts, in one shape whether they were made here or by a server."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from reviewflow.errors import InputError
from reviewflow.features import (
    CHOSEN,
    CLASSES,
    CONFIDENT,
    EXPECTED,
    FAMILIARITY,
    LABEL,
    PROBABILITIES,
    SCORE,
    TEXT,
    TOKENS,
    WEIGHTS,
)
from reviewflow.notebook import MOST_ROWS, rows_html
from reviewflow.serving.tensors import Tensors
from reviewflow.serving.texts import Texts
from reviewflow.tasks.tags import joined, shown

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

VERSION = "version"  # an output that the server adds while a canary takes a share
Explanation = list[tuple[str, float]]
"""A text's tokens in order, each with how far it moved the answer toward the label."""
Label: TypeAlias = Any
"""A class's name. It is None only where the caller's own text was missing."""


@dataclass(frozen=True)
class Prediction:
    label: Label
    score: float
    """The label's probability."""
    probabilities: dict[str, float]
    explanation: Explanation | None = None
    confident: bool = True
    """Whether to act on the answer."""
    labels: list[str] | None = None
    """With tags, those that apply, likeliest first."""
    expected: float | None = None
    """With a scale, the mean of the probabilities."""
    version: int | None = None
    """The version that gave this answer, where that is known."""


@dataclass(frozen=True)
class Predictions:
    """Columns of answers, and also a sequence of `Prediction`. A missing text's numbers are NaN."""

    labels: list[Label]
    scores: np.ndarray
    """[n]: the probability of each label."""
    probabilities: np.ndarray
    """[n, k], a column for each of `classes`."""
    classes: list[str]
    version: int | None = None
    """The version that answered. None from a `Classifier`, or if it changed between chunks."""
    explanations: list[Explanation] | None = None
    texts: Texts | None = field(default=None, repr=False, compare=False)
    confident: np.ndarray = field(default_factory=lambda: np.empty(0, bool), kw_only=True)
    """[n]. All true from a model that was made before there was such an output."""
    familiarity: np.ndarray = field(default_factory=lambda: np.empty(0, "f4"), kw_only=True)
    """[n]: below 0 for a text like nothing the model was trained on. NaN from such a model."""
    chosen: np.ndarray | None = field(default=None, kw_only=True)
    """With tags, [n, k]: those that apply."""
    expected: np.ndarray | None = field(default=None, kw_only=True)
    """With a scale, [n]."""
    versions: list[int | None] | None = field(default=None, kw_only=True)
    """Each answer's, where they differ, as while a canary takes a share of the texts."""

    @classmethod
    def of(
        cls, outputs: Tensors, classes: Sequence[str] = (), version: int | None = None
    ) -> "Predictions":
        """From the outputs of `serving_default` for at least one text."""
        if missing := {LABEL, SCORE, PROBABILITIES, *([] if classes else [CLASSES])} - set(outputs):
            names = ", ".join(sorted(missing))
            raise InputError(f"That model is not one of reviewflow's: it has no output {names}.")
        rows = len(outputs[SCORE])
        return cls(
            [label.decode() for label in outputs[LABEL]],
            outputs[SCORE],
            outputs[PROBABILITIES],
            list(classes) or [name.decode() for name in outputs[CLASSES][0]],
            version,
            confident=outputs[CONFIDENT] if CONFIDENT in outputs else np.ones(rows, bool),
            familiarity=outputs[FAMILIARITY] if FAMILIARITY in outputs else _unknown(rows),
            chosen=outputs.get(CHOSEN),
            expected=outputs.get(EXPECTED),
            versions=outputs[VERSION].tolist() if not version and VERSION in outputs else None,
        )

    @classmethod
    def joined(cls, parts: Sequence["Predictions"], classes: Sequence[str] = ()) -> "Predictions":
        """Successive chunks as one. A class that a chunk's version lacked has probability 0."""
        names = list(dict.fromkeys(chain(classes, *(part.classes for part in parts))))
        columns = {name: column for column, name in enumerate(names)}

        def stacked(each: Iterable[np.ndarray], dtype: type) -> np.ndarray:
            return np.concatenate([np.empty(0, dtype), *each])

        def aligned(each: Iterable[np.ndarray], dtype: type) -> np.ndarray:
            whole: np.ndarray = np.zeros((sum(map(len, parts)), len(names)), dtype)
            end = 0
            for part, values in zip(parts, each, strict=True):
                rows = slice(end, end := end + len(part))
                whole[rows, [columns[name] for name in part.classes]] = values
            return whole

        chosen = expected = None
        if any(part.chosen is not None for part in parts):
            chosen = aligned((part.marks for part in parts), bool)
        if any(part.expected is not None for part in parts):
            means = (_unknown(len(p)) if p.expected is None else p.expected for p in parts)
            expected = stacked(means, np.float32)
        versions = {part.version for part in parts}
        each = [one for part in parts for one in part.versions or [part.version] * len(part)]
        return cls(
            [label for part in parts for label in part.labels],
            stacked((part.scores for part in parts), np.float32),
            aligned((part.probabilities for part in parts), np.float32),
            names,
            versions.pop() if len(versions) == 1 else None,
            confident=stacked((part.confident for part in parts), bool),
            familiarity=stacked((part.familiarity for part in parts), np.float32),
            chosen=chosen,
            expected=expected,
            versions=each if len(set(each)) > 1 else None,
        )

    def laid_out_as(self, texts: Texts) -> "Predictions":
        """These answers, for the texts that were present, with a row for each missing one too."""
        if len(self) == len(texts.values):
            return replace(self, texts=texts)
        rows = texts.spread(range(len(self)), missing=len(self))

        def spread(values: np.ndarray) -> np.ndarray:
            missing = np.full((1, *values.shape[1:]), values.dtype != bool and np.nan, values.dtype)
            return np.concatenate([values, missing])[rows]

        arrays: dict[str, Any] = {
            name: spread(values)
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray)
        }
        arrays["versions"] = self.versions and texts.spread(self.versions)
        return replace(self, labels=texts.spread(self.labels), texts=texts, **arrays)

    @property
    def marks(self) -> np.ndarray:
        """[n, k]: each text's tags, or its one class."""
        if self.chosen is not None:
            return self.chosen
        return np.array(self.labels, object)[:, None] == np.array(self.classes, object)

    @property
    def answers(self) -> list[Label]:
        """Each whole answer as a label is stored: the class, or all the tags in one string."""
        if self.chosen is None:
            return self.labels
        return [None if tags is None else joined(tags) for tags in self.tags()]

    def tags(self) -> list[list[str] | None]:
        return [self._tags_of(row) for row in range(len(self))]

    def _tags_of(self, row: int) -> list[str] | None:
        if self.chosen is None or self.labels[row] is None:
            return None
        columns = np.flatnonzero(self.chosen[row])
        likeliest = columns[np.argsort(-self.probabilities[row, columns], kind="stable")]
        return [self.classes[column] for column in likeliest]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> Prediction:
        return Prediction(
            self.labels[row],
            self.scores[row].item(),
            dict(zip(self.classes, self.probabilities[row].tolist(), strict=True)),
            self.explanations[row] if self.explanations else None,
            bool(self.confident[row]),
            self._tags_of(row),
            None if self.expected is None else self.expected[row].item(),
            self.versions[row] if self.versions else self.version,
        )

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(self)

    def to_arrow(self) -> "pa.Table":
        """`label`, `score`, `probability_CLASS` for each class, `confident`, and any `labels`,
        `expected` and `explanation`."""
        import pyarrow as pa

        numbers = {SCORE: self.scores} | {
            f"probability_{name}": column
            for name, column in zip(self.classes, self.probabilities.T, strict=True)
        }
        numbers[CONFIDENT] = self.confident
        if self.expected is not None:
            numbers[EXPECTED] = self.expected
        columns = {LABEL: pa.array(self.labels, pa.string())}
        columns |= {name: pa.array(column, from_pandas=True) for name, column in numbers.items()}
        if self.chosen is not None:
            columns["labels"] = pa.array(self.tags(), pa.list_(pa.string()))
        if self.explanations is not None:
            pair = pa.struct({"token": pa.string(), "weight": pa.float32()})
            columns["explanation"] = pa.array(self.explanations, pa.list_(pair))
        return pa.table(columns)

    def to_pandas(self) -> "pd.DataFrame":
        """The columns of `to_arrow`. Texts that came from pandas keep their index."""
        frame = self.to_arrow().to_pandas()
        index = self.texts.index if self.texts else None
        return frame if index is None else frame.set_axis(index)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def _repr_html_(self) -> str:
        rows = []
        for row in range(min(len(self), MOST_ROWS)):
            cells: dict[str, Any] = {TEXT: self.texts.values[row]} if self.texts else {}
            found = self[row]
            cells[LABEL] = found.label if found.labels is None else shown(joined(found.labels))
            cells |= {SCORE: found.score, CONFIDENT: found.confident}
            if found.explanation:
                cells["explanation"] = described(found.explanation)
            rows.append(cells)
        return rows_html(rows, len(self))


def _unknown(rows: int) -> np.ndarray:
    return np.full(rows, np.nan, np.float32)


def explanations(outputs: Tensors) -> list[Explanation]:
    """From the outputs of the `explain` signature."""
    return [
        [(t.decode(errors="replace"), w) for t, w in zip(tokens, weights, strict=True) if t]
        for tokens, weights in zip(outputs[TOKENS].tolist(), outputs[WEIGHTS].tolist(), strict=True)
    ]


def strongest(explanation: Explanation, count: int = 8) -> Explanation:
    """The tokens that weighed most either way, strongest first. A token's repeats are added up."""
    totals: dict[str, float] = {}
    for token, weight in explanation:
        totals[token] = totals.get(token, 0.0) + weight
    ranked = sorted(totals.items(), key=lambda pair: -abs(pair[1]))
    return [(token, round(weight, 4)) for token, weight in ranked[:count] if weight]


def described(explanation: Explanation) -> str:
    return "  ".join(f"{token} {weight:+.2f}" for token, weight in strongest(explanation))
