"""Whether some texts are unlike those that a model knows, and which.

A kernel classifier learns to tell the two apart, and scores each text by a fit that left it out.
If part of the traffic is new, the highest scores are nearly all the traffic's. The scores are
linear in the two sides' labels, so the whole fit can be repeated with the sides shuffled 400
times. Chance beats them all once in 401 checks, whatever the language or the number of texts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import randomized_svd

from reviewflow.monitoring.likeness import likeness

FEWEST_TEXTS = 30
"""Different ones, on each side."""
_SHUFFLES = 400
# Every check uses the same known texts. If chance made those a little odd, a bar that is right on
# average would give that one model false alarms again and again.
_STANDARD_ERRORS = 3.3
_RIDGE = 20
_TOPICS, _TOPIC_WEIGHT, _SHAPE_WEIGHT = 60, 0.3, 0.15
_NEIGHBOURS = 10
_KNOWN_TAILS = np.array([0.01, 0.03, 0.1, 0.25])


@dataclass(frozen=True)
class Difference:
    new_share: float
    """Of the traffic, roughly how much comes from elsewhere. 0 if it may all be chance."""
    novelty: np.ndarray
    """For each text of the traffic. The highest are the least like the known ones."""


def difference(known: Sequence[str], traffic: Sequence[str]) -> Difference:
    """Neither may hold a text twice. Time is cubic in their number: give a few thousand."""
    count = len(known) + len(traffic)
    sides = (np.arange(count) >= len(known)).astype(np.float32)
    sides -= sides.mean()
    inverse = linalg.inv(_kernel([*known, *traffic]) + _RIDGE * np.eye(count, dtype=np.float32))
    left_out = np.eye(count, dtype=np.float32) - inverse / np.diag(inverse)[:, None]
    scores = left_out @ sides
    usual, novelty = scores[: len(known)], scores[len(known) :]
    if not _beyond_chance(left_out, sides):
        return Difference(0.0, novelty)
    return Difference(_excess(usual, novelty), novelty)


def _excess(usual: np.ndarray, novelty: np.ndarray) -> float:
    """How many more texts pass a bar than the known ones would, at the bar that shows it best."""
    beyond = (novelty > np.quantile(usual, 1 - _KNOWN_TAILS)[:, None]).mean(1)
    shares = (beyond - _KNOWN_TAILS) / (1 - _KNOWN_TAILS)
    errors = np.sqrt(_KNOWN_TAILS / (1 - _KNOWN_TAILS) * (1 / len(usual) + 1 / len(novelty)))
    return max(float(shares[np.argmax(shares - 2 * errors)]), 0)


def _beyond_chance(left_out: np.ndarray, sides: np.ndarray) -> bool:
    shuffled = np.random.default_rng(0).permuted(np.tile(sides, (_SHUFFLES, 1)), axis=1)
    observed, chance = _tail(left_out, sides[:, None])[0], _tail(left_out, shuffled.T)
    return bool(observed > max(chance.max(), chance.mean() + _STANDARD_ERRORS * chance.std()))


def _tail(left_out: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """For each column of sides, how far the highest scores lean to the traffic's."""
    scores = left_out @ sides
    weights = np.maximum(scores - np.median(scores, 0), 0) ** 2
    return (weights * sides).sum(0) / (np.sqrt((weights**2).sum(0)) + 1e-20)


def _kernel(texts: Sequence[str]) -> np.ndarray:
    """It must not depend on which side a text is from."""
    alike = likeness(texts)
    return alike + _TOPIC_WEIGHT * _by_topic(alike) + _SHAPE_WEIGHT * _by_shape(alike, texts) + 0.05


def _by_topic(alike: np.ndarray) -> np.ndarray:
    """Two short texts of one source share few words, but are like the same other texts."""
    others = alike - np.eye(len(alike), dtype=np.float32)
    degrees = np.sqrt(others.sum(1).clip(0)) + 1e-3
    walk = others / degrees / degrees[:, None] - np.outer(degrees, degrees / (degrees @ degrees))
    topics, sizes, _ = randomized_svd(walk, min(_TOPICS, len(alike) // 4), n_iter=3, random_state=0)
    topics *= sizes
    topics /= np.linalg.norm(topics, axis=1, keepdims=True) + 1e-12
    return np.exp(4 * (topics @ topics.T - 1))


def _by_shape(alike: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Stray texts may have nothing in common but that they are long, or like no other."""
    nearest = np.partition(alike, -_NEIGHBOURS - 1, axis=1)[:, -_NEIGHBOURS - 1 :].sum(1)
    lengths = np.log1p(list(map(len, texts)), dtype=np.float32)
    shapes = np.stack([nearest, alike.mean(1), lengths], 1)
    shapes = (shapes - shapes.mean(0)) / (shapes.std(0) + 1e-4)
    squares = (shapes**2).sum(1)
    return np.exp((2 * shapes @ shapes.T - squares - squares[:, None]) / 6)
