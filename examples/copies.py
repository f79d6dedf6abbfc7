"""Sets of near copies among staged rows."""

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from reviewflow.corpus.near_copies import near_pairs


def first_of(values: np.ndarray) -> np.ndarray:
    """For each place, the first that holds the same value."""
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first[which]


def originals(keys: np.ndarray, sketches: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, the first of those that it is a copy of, or a near copy with the same label."""
    copies = [np.arange(len(keys)), first_of(keys)]
    links = np.c_[near_pairs(sketches, classes, within_class=True), copies]
    graph = scipy.sparse.coo_array((np.ones(links.shape[1], bool), links), (len(keys), len(keys)))
    return first_of(connected_components(graph, directed=False)[1])


def near_known(
    sketches: np.ndarray, classes: np.ndarray, known: np.ndarray, known_classes: np.ndarray
) -> np.ndarray:
    """For each sketch, whether it is nearly one of `known`, whatever their labels."""
    later, earlier = near_pairs(
        np.r_[known, sketches], np.r_[known_classes, classes], within_class=False
    )
    return np.isin(np.arange(len(sketches)) + len(known), later[earlier < len(known)])
