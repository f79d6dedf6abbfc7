"""Support tickets whose tags, stars or intents follow from their words."""

import numpy as np

from tests.reviews import reviews

CUES = {
    "billing": ["invoice", "refund", "charged", "payment"],
    "delivery": ["parcel", "courier", "shipping", "tracking"],
    "login": ["password", "account", "locked", "username"],
    "quality, fit": ["broken", "scratched", "torn", "tight"],
}
MOODS = ["dreadful", "weak", "passable", "pleasant", "superb"]


def _filler(count, seed):
    """Real sentences, so that no two rows are near copies."""
    found = reviews(count, skip=seed * 1000, source="rotten_tomatoes")
    return [" ".join(text.split()[:9]) for text, _ in found]


def tagged(count, seed=0):
    """(text, tags) pairs, of which about a quarter have no tag."""
    random, rows = np.random.default_rng(seed), []
    for filler in _filler(count, seed):
        tags = [tag for tag in CUES if random.random() < 0.3]
        cues = [word for tag in tags for word in random.choice(CUES[tag], 2)]
        rows.append((" ".join([*cues, filler]), tags))
    return rows


def rated(count, seed=0, stars=(2, 4, 6, 8, 10)):
    """Each text has three moods near its own, so neighbours are often confused."""
    random, rows = np.random.default_rng(seed), []
    for filler in _filler(count, seed):
        step = random.integers(5)
        moods = np.clip(step + random.integers(-1, 2, 3), 0, 4)
        rows.append((" ".join([*np.take(MOODS, moods), filler]), str(stars[step])))
    return rows
