"""A model's answers for some texts, in one shape whether they were made here or by a server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from reviewflow.errors import InputError
from reviewflow.features import CLASSES, LABEL, PROBABILITIES, SCORE, TEXT, TOKENS, WEIGHTS
from reviewflow.notebook import MOST_ROWS, rows_html
from reviewflow.serving.tensors import Tensors
from reviewflow.serving.texts import Texts

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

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

    @classmethod
    def of(
        cls, outputs: Tensors, classes: Sequence[str] = (), version: int | None = None
    ) -> "Predictions":
        """From the outputs of `serving_default` for at least one text."""
        if missing := {LABEL, SCORE, PROBABILITIES, *([] if classes else [CLASSES])} - set(outputs):
            names = ", ".join(sorted(missing))
            raise InputError(f"That model is not one of reviewflow's: it has no output {names}.")
        return cls(
            [label.decode() for label in outputs[LABEL]],
            outputs[SCORE],
            outputs[PROBABILITIES],
            list(classes) or [name.decode() for name in outputs[CLASSES][0]],
            version,
        )

    @classmethod
    def joined(cls, parts: Sequence["Predictions"], classes: Sequence[str] = ()) -> "Predictions":
        """Successive chunks as one. A class that a chunk's version lacked has probability 0."""
        names = list(dict.fromkeys(chain(classes, *(part.classes for part in parts))))
        columns = {name: column for column, name in enumerate(names)}
        labels = [label for part in parts for label in part.labels]
        scores = np.empty(len(labels), np.float32)
        probabilities, end = np.zeros((len(labels), len(names)), np.float32), 0
        for part in parts:
            rows = slice(end, end := end + len(part.labels))
            scores[rows] = part.scores
            probabilities[rows, [columns[name] for name in part.classes]] = part.probabilities
        versions = {part.version for part in parts}
        version = versions.pop() if len(versions) == 1 else None
        return cls(labels, scores, probabilities, names, version)

    def laid_out_as(self, texts: Texts) -> "Predictions":
        """These answers, for the texts that were present, with a row for each missing one too."""
        if len(self) == len(texts.values):
            return replace(self, texts=texts)
        rows = texts.spread(range(len(self)), missing=len(self))
        return replace(
            self,
            labels=texts.spread(self.labels),
            scores=np.append(self.scores, np.float32("nan"))[rows],
            probabilities=np.pad(self.probabilities, [(0, 1), (0, 0)], constant_values=np.nan)[
                rows
            ],
            texts=texts,
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> Prediction:
        return Prediction(
            self.labels[row],
            self.scores[row].item(),
            dict(zip(self.classes, self.probabilities[row].tolist(), strict=True)),
            self.explanations[row] if self.explanations else None,
        )

    def __iter__(self) -> Iterator[Prediction]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(self)

    def to_arrow(self) -> "pa.Table":
        """`label`, `score`, `probability_CLASS` for each class, and any `explanation`."""
        import pyarrow as pa

        numbers = {SCORE: self.scores} | {
            f"probability_{name}": column
            for name, column in zip(self.classes, self.probabilities.T, strict=True)
        }
        columns = {LABEL: pa.array(self.labels, pa.string())}
        columns |= {name: pa.array(column, from_pandas=True) for name, column in numbers.items()}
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
            shown = {TEXT: self.texts.values[row]} if self.texts else {}
            shown |= {LABEL: self.labels[row], SCORE: self.scores[row].item()}
            if self.explanations:
                shown["explanation"] = described(self.explanations[row])
            rows.append(shown)
        return rows_html(rows, len(self))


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
