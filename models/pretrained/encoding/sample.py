"""Which rows are encoded, and how much of each, within a budget."""

from dataclasses import dataclass

import numpy as np

_WINDOWS = (384, 256, 192, 128, 96, 64)
# The head's fit then takes 1 GB, and half a minute of a core.
_MOST_ROWS = 16_000
_FIRST_OF_EACH_CLASS = 8
_LEAST_SHARE_A_CLASS = 0.06
_LEAST_ASKED = 0.1


@dataclass(frozen=True)
class Candidates:
    """The training and validation rows."""

    keys: np.ndarray
    labels: np.ndarray
    validating: np.ndarray
    lengths: np.ndarray
    """[encoders, rows], in subwords."""
    crossed: bool
    """The gate will judge every row's out-of-fold answer, so none can be passed over."""


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    """Any first part of them has every class."""
    places: np.ndarray
    """For each candidate: where it, or a copy with its label, is among `rows`; or else -1."""
    window: int
    most_asked: float
    """The share of new texts that the encoders can be asked about at a like cost."""


def draw(candidates: Candidates, costs: np.ndarray, budget: float) -> Sample:
    """`costs` are each encoder's for one subword. Rows are taken in the order of their keys, so
    that a later run on more data takes mostly the same ones."""
    labels = candidates.labels
    _, distinct, copy_of = np.unique(
        np.c_[candidates.keys, labels], axis=0, return_index=True, return_inverse=True
    )

    def spent(window: int) -> np.ndarray:
        return costs @ np.minimum(candidates.lengths[:, distinct], window)

    window = _WINDOWS[0]
    if candidates.crossed:
        window = next((size for size in _WINDOWS if spent(size).sum() <= budget), _WINDOWS[-1])
    each = spent(window)
    affordable = 1.0 if candidates.crossed else min(budget / each.sum(), 1.0)
    # The more text there is, the more the other members know, and the less an encoder adds.
    share = max(affordable, min(_LEAST_SHARE_A_CLASS * len(np.unique(labels)), 1.0))
    allowed = np.inf if affordable == 1 else budget * share

    order = _in_order(labels[distinct], candidates.validating[distinct], each, allowed / 2)
    taken = order[: max(np.searchsorted(np.cumsum(each[order]), allowed), 1)]
    taken = taken if candidates.crossed else taken[:_MOST_ROWS]
    places = np.full(len(distinct), -1)
    places[taken] = np.arange(len(taken))
    return Sample(distinct[taken], places[copy_of], window, max(affordable, _LEAST_ASKED))


def _in_order(
    labels: np.ndarray, validating: np.ndarray, costs: np.ndarray, for_classes: float
) -> np.ndarray:
    """A few training rows of each class, then the validation rows, then the rest.

    Only on validation rows can the encoder be weighed against the other members.
    """
    by_class = np.lexsort((validating, labels))
    ranks = np.empty_like(by_class)
    ranks[by_class] = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    first = np.flatnonzero((ranks < _FIRST_OF_EACH_CLASS) & ~validating)
    first = first[np.argsort(ranks[first], kind="stable")]
    first = first[np.cumsum(costs[first]) <= for_classes]
    rest = np.setdiff1d(np.arange(len(labels)), first)
    return np.r_[first, rest[np.argsort(~validating[rest], kind="stable")]]
