"""How alike texts are, by their n-grams and, if the model has one, by an encoder's vectors."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff"
_WORDS = rf"[^\W{_UNSPACED}]+|\S"
_MOST_CHARACTERS = 10_000
# On longer texts, runs of characters cost much and add nothing to the words.
_LONGEST_SPELT = 400
# An n-gram that more of the texts have is quicker to multiply as a dense column.
_DENSE_SHARE = 0.05
_AT_ONCE = 1_000

Points = list[np.ndarray]
"""For each encoder, [texts, width]. Each point has length 1."""


def grams(texts: Sequence[str]) -> scipy.sparse.csr_matrix:
    """TF-IDF rows of length 1, less the n-grams that only one text has."""
    texts = [text[:_MOST_CHARACTERS] for text in texts]
    ways: list[dict] = [{"token_pattern": _WORDS, "ngram_range": (1, 2)}]
    if np.mean([len(text) for text in texts]) <= _LONGEST_SPELT:
        ways.append({"analyzer": "char_wb", "ngram_range": (2, 5)})
    parts = []
    for way in ways:
        hasher = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **way)
        part = TfidfTransformer(sublinear_tf=True).fit_transform(hasher.transform(texts))
        parts.append(part[:, _holders(part) > 1])
    return scipy.sparse.hstack(parts, "csr", np.float32) * np.float32(len(ways) ** -0.5)


def likeness(
    rows: scipy.sparse.csr_matrix, points: np.ndarray | None = None, say: float = 1.0
) -> np.ndarray:
    """A kernel, [texts, texts], from their `grams` and from an encoder's points of length 1.

    Beside the points, the n-grams have that `say`.
    """
    common = _holders(rows) > _DENSE_SHARE * rows.shape[0]
    rare, dense = rows[:, ~common], rows[:, common].tocsc()
    kernel, across = np.empty((rows.shape[0],) * 2, np.float32), rare.T.tocsr()
    for start in range(0, len(kernel), _AT_ONCE):
        kernel[start : start + _AT_ONCE] = (rare[start : start + _AT_ONCE] @ across).toarray()
    for start in range(0, dense.shape[1], _AT_ONCE):
        columns = dense[:, start : start + _AT_ONCE].toarray()
        kernel += columns @ columns.T
    np.fill_diagonal(kernel, 1)
    if points is not None:
        kernel *= say
        kernel += nearness(points)
    return kernel


def nearness(points: np.ndarray) -> np.ndarray:
    return np.exp(points @ points.T - 1)


def as_one(points: Points) -> np.ndarray | None:
    """Several encoders' points as if one had made them."""
    return np.hstack(points) / np.float32(len(points) ** 0.5) if points else None


def _holders(rows: scipy.sparse.csr_matrix) -> np.ndarray:
    return np.bincount(rows.indices, minlength=rows.shape[1])
