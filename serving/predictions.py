"""A model's answers for some texts, and how texts are sent to it, here or over the network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from reviewflow.errors import InputError
from reviewflow.features import CLASSES, LABEL, PROBABILITIES, SCORE, TOKENS, WEIGHTS
from reviewflow.serving.tensors import Tensors

Explanation = list[tuple[str, float]]
"""A text's tokens in order, each with how far it moved the answer toward the label."""

CHUNK_TEXTS = 256
CHUNK_BYTES = 1 << 20
"""Of text in one request."""
RUN_BYTES = 1 << 17
"""Of text in one run of a graph. Larger runs outgrow the processor's cache, and are slower."""


@dataclass(frozen=True)
class Predictions:
    labels: list[str]
    scores: np.ndarray
    """[n]: the probability of each label."""
    probabilities: np.ndarray
    """[n, k], a column for each of `classes`."""
    classes: list[str]
    version: int | None = None
    """The server's version that answered. None in process, or if it changed between chunks."""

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


def explanation_chunks(texts: Iterable[str]) -> Iterator[list[bytes]]:
    """Smaller chunks, since every explanation is padded to its chunk's longest."""
    return chunks_of(texts, 32, RUN_BYTES // 2)


def chunks_of(
    texts: Iterable[str], max_texts: int = CHUNK_TEXTS, max_bytes: int = CHUNK_BYTES
) -> Iterator[list[bytes]]:
    """The texts as UTF-8, in order, in lists that are short in both count and bytes."""
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, not one string.")
    chunk: list[bytes] = []
    size = 0
    for text in texts:
        encoded = text.encode(errors="replace")
        if chunk and (len(chunk) == max_texts or size + len(encoded) > max_bytes):
            yield chunk
            chunk, size = [], 0
        chunk.append(encoded)
        size += len(encoded)
    if chunk:
        yield chunk
