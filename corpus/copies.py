"""Sets of near copies among rows."""

import numpy as np

from reviewflow.corpus.near_copies import near_pairs


def first_of(values: np.ndarray) -> np.ndarray:
    """For each place, the first that holds the same value."""
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first[which]


def originals(keys: np.ndarray, sketches: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, the first of those that it is a copy of, or a near copy with the same label."""
    pairs = near_pairs(sketches, classes, within_class=True)
    if not pairs.size:  # The usual case, which is spared a slow import.
        return first_of(keys)
    from scipy.sparse import coo_array, csgraph

    links = np.c_[pairs, [np.arange(len(keys)), first_of(keys)]]
    graph = coo_array((np.ones(links.shape[1], bool), links), (len(keys), len(keys)))
    return first_of(csgraph.connected_components(graph, directed=False)[1])


def near_known(
    sketches: np.ndarray, classes: np.ndarray, known: np.ndarray, known_classes: np.ndarray
) -> np.ndarray:
    """For each sketch, whether it is nearly one of `known`, whatever their labels."""
    later, earlier = near_pairs(
        np.r_[known, sketches], np.r_[known_classes, classes], within_class=False
    )
    return np.isin(np.arange(len(sketches)) + len(known), later[earlier < len(known)])
