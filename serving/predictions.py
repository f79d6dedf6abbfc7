"""A model's answers for some texts, and how texts are sent to it, here or over the network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reviewflow.features import CLASSES, LABEL, PROBABILITIES, SCORE, TOKENS, WEIGHTS
from reviewflow.serving.tensors import Tensors

Explanation = list[tuple[str, float]]
"""A text's tokens in order, each with how far it moved the answer toward the label."""

CHUNK_TEXTS = 256
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Predictions:
    labels: list[str]
    scores: np.ndarray
    """[n]: the probability of each label."""
    probabilities: np.ndarray
    """[n, k], a column for each of `classes`."""
    classes: list[str]
    version: int | None = None
    """The version that answered, where a server did."""

    @classmethod
    def of(
        cls, chunks: Sequence[Tensors], classes: Sequence[str] = (), version: int | None = None
    ) -> "Predictions":
        """From the outputs of `serving_default` for successive chunks of texts."""
        if not chunks:
            empty = np.empty((0, len(classes)), np.float32)
            return cls([], np.empty(0, np.float32), empty, list(classes), version)
        return cls(
            [label.decode() for chunk in chunks for label in chunk[LABEL]],
            np.concatenate([chunk[SCORE] for chunk in chunks]),
            np.concatenate([chunk[PROBABILITIES] for chunk in chunks]),
            list(classes) or [name.decode() for name in chunks[0][CLASSES][0]],
            version,
        )


def explanations(outputs: Tensors) -> list[Explanation]:
    """From the outputs of the `explain` signature."""
    return [
        [(t.decode(errors="replace"), w) for t, w in zip(tokens, weights, strict=True) if t]
        for tokens, weights in zip(outputs[TOKENS].tolist(), outputs[WEIGHTS].tolist(), strict=True)
    ]


def chunks_of(texts: Iterable[str], max_texts: int = CHUNK_TEXTS) -> Iterator[list[bytes]]:
    """The texts as UTF-8, in order, in lists that are short in both count and bytes."""
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, not one string.")
    chunk: list[bytes] = []
    size = 0
    for text in texts:
        encoded = text.encode(errors="replace")
        if chunk and (len(chunk) == max_texts or size + len(encoded) > CHUNK_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(encoded)
        size += len(encoded)
    if chunk:
        yield chunk
