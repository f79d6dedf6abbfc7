"""How alike texts are in their words, spelling and length. It needs no model."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

CHARACTERS = 600
"""Of each text. What it is about, and how it is written, show by then."""
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Not `\w`, which would cut words at their combining marks.
_PUNCTUATION = r"\x00-&(-/:-@\[-^`{-\xbf\u2000-\u206f\u3000-\u303f\uff00-\uff0f\uff1a-\uff20"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_PUNCTUATION}{_UNSPACED}]+")
_LONGEST_RUN, _BUCKETS = 4, 1 << 20
# A feature that this share of the texts have is multiplied faster as a dense column.
_COMMON = 0.03


def words_of(text: str) -> list[str]:
    """In lower case. A script without spaces is cut into pairs of characters."""
    found = (word.strip("'") for word in _WORD.findall(text[:CHARACTERS].lower()))
    return list(filter(None, found))


def likeness(texts: Sequence[str]) -> np.ndarray:
    """[n, n], from 0 to 1: the mean of the cosines by words and by runs of characters."""
    words = CountVectorizer(analyzer=_words_and_pairs, dtype=np.float32).fit_transform(texts)
    return (_cosines(words) + _cosines(_character_runs(texts))) / 2


def _words_and_pairs(text: str) -> list[object]:
    words = ["", *words_of(text)]
    return [*words, *map(" ".join, pairwise(words))]


def _character_runs(texts: Sequence[str]) -> sparse.csr_matrix:
    """Hashed counts. scikit-learn's analyser would make a Python string of each run."""
    starts = [f" {text[:CHARACTERS]} " for text in texts]
    points = np.frombuffer("".join(starts).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    owners = np.repeat(np.arange(len(starts)), list(map(len, starts)))
    hashes, rows, columns = np.zeros(len(points) + 1, np.uint64), [], []
    for last in range(_LONGEST_RUN):
        hashes = (hashes[:-1] + points[last:] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        whole = owners[: len(hashes)] == owners[last:]
        rows.append(owners[last:][whole])
        columns.append((hashes[whole] >> np.uint64(40)) % _BUCKETS)
    places = np.concatenate(rows), np.concatenate(columns).astype(np.int64)
    return sparse.csr_matrix((np.ones(len(places[0]), np.float32), places), (len(texts), _BUCKETS))


def _cosines(counts: sparse.csr_matrix) -> np.ndarray:
    columns = np.cumsum(np.bincount(counts.indices) > 0, dtype=np.int32) - 1
    counts = sparse.csr_matrix((counts.data, columns[counts.indices], counts.indptr))
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts).tocsc()
    texts = np.diff(weighted.indptr)
    common = texts > max(_COMMON * counts.shape[0], 1)
    dense, rare = weighted[:, common].toarray(), weighted[:, ~common & (texts > 1)]
    cosines = dense @ dense.T + (rare @ rare.T).toarray()
    np.fill_diagonal(cosines, 1)
    return cosines
