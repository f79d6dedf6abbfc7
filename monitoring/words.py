"""The words that the traffic uses far more than the known texts do."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from reviewflow.monitoring.likeness import words_of
from reviewflow.monitoring.results import NewWord

_MOST_WORDS = 15
_LEAST_RATIO = 3
_CHANCE = 0.01


def new_words(known: Sequence[str], traffic: Sequence[str], *, drifted: bool) -> list[NewWord]:
    """Most striking first. Without drift, a word must stand out even among so many words."""
    before, now = (
        Counter(word for text in texts for word in dict.fromkeys(words_of(text)))
        for texts in (known, traffic)
    )
    words = list(now)
    had, has = (np.array([counts[word] for word in words], int) for counts in (before, now))
    chances = bdtrc(has - 1, had + has, len(traffic) / (len(known) + len(traffic)))
    striking = chances < (_CHANCE if drifted else _CHANCE / max(len(words), 1))
    striking &= has / len(traffic) >= _LEAST_RATIO * had / len(known)
    ranked = [at for at in np.lexsort((-has, chances)) if striking[at]]
    return [
        NewWord(word=words[at], share=has[at] / len(traffic), known_share=had[at] / len(known))
        for at in ranked[:_MOST_WORDS]
    ]
