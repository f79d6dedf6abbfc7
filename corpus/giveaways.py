"""Tokens that give the label away, such as a tag that the export left in the text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reviewflow.corpus.labels import label_key

_TOKEN = re.compile(r"[\[(<#{]?\w+[\])>}]?")
_ENDS = 200  # characters at each end of a long text, where tags and signatures stand
_FEWEST_ROWS = 20
_LEAST_PURITY = 0.99
_LEAST_COVERAGE = 0.9
# A topic's own word may be in nearly all of its texts, so one small class proves nothing.
_LEAST_SHARE_OF_ROWS = 0.25


@dataclass(frozen=True)
class Giveaway:
    token: str
    label: str
    rows: int


def giveaways(texts: Sequence[str], labels: Sequence[str]) -> list[Giveaway]:
    """At most one for each class. The texts must not be near copies of each other."""
    sizes = Counter(labels)
    holders = {label: Counter[str]() for label in sizes}
    for text, label in zip(texts, labels, strict=True):
        ends = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} {text[-_ENDS:]}"
        holders[label].update(set(_TOKEN.findall(ends.casefold())))
    overall = Counter[str]()
    for counts in holders.values():
        overall.update(counts)

    tags, signs = [], []
    for label, counts in holders.items():
        pure = [
            Giveaway(token, label, rows)
            for token, rows in counts.most_common()
            if rows >= _FEWEST_ROWS and rows >= _LEAST_PURITY * overall[token]
        ]
        marked = [one for one in pure if _is_tag(one.token, label)]
        tags += marked[:1]
        signs += [
            one for one in pure[:1] if not marked and one.rows >= _LEAST_COVERAGE * sizes[label]
        ]
    telling = len(sizes) > 1 and sum(one.rows for one in signs) >= _LEAST_SHARE_OF_ROWS * len(texts)
    return tags + signs * telling


def _is_tag(token: str, label: str) -> bool:
    word = token.strip("[](){}<>#")
    return word != token and word == label_key(label)
