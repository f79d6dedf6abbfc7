"""Word vectors from the user's own texts: what company each word keeps, in few dimensions."""

import numpy as np
import scipy.sparse
from sklearn.utils.extmath import randomized_svd

from reviewflow.models.evidence.rows import Rows
from reviewflow.transform.keys import FIRST_WORD_ID

_TOKENS_AT_ONCE = 2_000_000
_MOST_TOKENS = 20_000_000
# Neighbours are counted across words that have this share of all tokens, such as "the".
_FILLER_SHARE = 0.0025
_WINDOW = 2
_FEWEST_USES = 2


def learn_vectors(rows: Rows, width: int, seed: int) -> np.ndarray:
    """float32 [ids, 2 * width], from neighbouring words and from shared texts. No label is read.

    The table ends where the vocabulary's words get too rare to place.
    """
    _, distinct = np.unique(rows.copy_of, return_index=True)
    chunks = rows.chunks(np.random.default_rng(seed).permutation(distinct), _TOKENS_AT_ONCE)
    chunks = chunks[: _MOST_TOKENS // _TOKENS_AT_ONCE]
    ids = max(rows.ids.values.max(initial=0) + 1, FIRST_WORD_ID)
    uses = np.sum([np.bincount(rows.ids.take(c).values, minlength=ids) for c in chunks], axis=0)
    uses[:FIRST_WORD_ID] = 0
    size = np.flatnonzero(uses >= _FEWEST_USES).max(initial=FIRST_WORD_ID) + 1
    is_word = (uses > 0) & (np.arange(ids) < size)
    is_telling = is_word & (uses < _FILLER_SHARE * uses.sum())

    near, shared = scipy.sparse.csr_array((size, size), dtype=np.float32), []
    for chunk in chunks:
        texts = rows.ids.take(chunk)
        words, owners = texts.values, np.repeat(np.arange(len(chunk)), texts.lengths)
        kept = is_word[words]
        shared.append(_tally(words[kept], owners[kept], (size, len(chunk))))
        kept = is_telling[words]
        words, owners = words[kept], owners[kept]
        for gap in range(1, _WINDOW + 1):
            together = owners[gap:] == owners[:-gap]
            near += _tally(words[gap:][together], words[:-gap][together], (size, size))
    tallies = (near + near.T, scipy.sparse.hstack(shared))
    return np.hstack([standardised(_compress(tally, width, seed)) for tally in tallies])


def standardised(vectors: np.ndarray) -> np.ndarray:
    """Rows of one length, then columns of mean 0 and variance 1. Rows of zeros stay so."""
    norms = np.linalg.norm(vectors, axis=1)
    placed = norms > 1e-6
    result = np.zeros(vectors.shape, np.float32)
    if placed.any():
        units = vectors[placed] / norms[placed, None]
        result[placed] = (units - units.mean(0)) / (units.std(0) + 1e-3)
    return result


def _tally(rows: np.ndarray, columns: np.ndarray, shape: tuple) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def _compress(tally: scipy.sparse.sparray, width: int, seed: int) -> np.ndarray:
    """The leading singular vectors of the positive pointwise mutual information."""
    cells = tally.tocoo()
    # The power keeps rare company from looking too surprising.
    totals, contexts = cells.sum(1), cells.sum(0) ** 0.75
    surprise = np.log(cells.data * contexts.sum() / (totals[cells.row] * contexts[cells.col]))
    kept = surprise > 0
    matrix = scipy.sparse.csr_array(
        (surprise[kept], (cells.row[kept], cells.col[kept])), cells.shape, np.float32
    )
    left, values, _ = randomized_svd(matrix, width, n_iter=3, random_state=seed)
    return np.pad(left * np.sqrt(values), [(0, 0), (0, width - len(values))])
