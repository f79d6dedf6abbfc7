"""Whether labels such as `a|b` are several tags, judged by all the labels of a corpus."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from reviewflow.tasks.tags import USUAL_SEPARATORS

_USUAL_IN_NAMES = "/+ "
_FEWEST_COMBINATIONS = 5


class Joining(NamedTuple):
    separator: str
    example: str
    certain: bool
    """Otherwise the labels could as well be classes with that character in their names."""


def split_tags(label: str, separator: str) -> list[str]:
    if label.startswith("[") and label.endswith("]"):  # as Spark prints a list
        label = label[1:-1]
    return [tag for part in label.split(separator) if (tag := part.strip())]


def find_joining(labels: Collection[str], *, has_tags: bool = False) -> Joining | None:
    """Tags come up again, alone or in other company. The words of a class's name do not.

    With `has_tags`, the user has said that there are tags, and any separator is taken for one.
    """
    found = [
        joining
        for separator in USUAL_SEPARATORS
        if (joining := _joining(labels, separator, has_tags))
    ]
    found += filter(None, (_combining(labels, separator) for separator in _USUAL_IN_NAMES))
    return max(found, key=lambda joining: joining.certain, default=None)


def _joining(labels: Collection[str], separator: str, has_tags: bool) -> Joining | None:
    parts = {label: split_tags(label.casefold(), separator) for label in labels}
    alone = {tags[0] for tags in parts.values() if len(tags) == 1}
    joined = {label: tags for label, tags in parts.items() if len(tags) > 1}
    places = defaultdict(list)
    for tags in joined.values():
        for place, tag in enumerate(tags):
            places[tag].append(place)

    recurring = [
        label
        for label, tags in joined.items()
        if all(tag in alone or len(places[tag]) > 1 for tag in tags)
    ]
    partly_alone = [label for label, tags in joined.items() if not alone.isdisjoint(tags)]
    mostly_recurring = 2 * len(recurring) > len(joined)
    if not (partly_alone or mostly_recurring):
        return Joining(separator, next(iter(joined)), False) if joined and has_tags else None
    example = (partly_alone or recurring)[0]
    if separator == "," and all(map(_is_half_or_whole, joined.values())):
        return Joining(separator, example, False) if partly_alone or has_tags else None
    # A name has a space after its comma, and tags of a grid such as `city, country` keep places.
    unspaced = any(
        f"{separator} " not in label and f" {separator}" not in label for label in partly_alone
    )
    moving = any(len(set(found)) > 1 for found in places.values())
    certain = unspaced or (mostly_recurring and (bool(partly_alone) or moving))
    return Joining(separator, example, certain)


def _combining(labels: Collection[str], separator: str) -> Joining | None:
    """Such a character raises a doubt only where many labels are made wholly of other labels."""
    known = set(labels)
    joined = [label for label in labels if len(split_tags(label, separator)) > 1]
    combined = [label for label in joined if known.issuperset(split_tags(label, separator))]
    if len(combined) >= max(_FEWEST_COMBINATIONS, len(joined) / 2):
        return Joining(separator, combined[0], False)
    return None


def _is_half_or_whole(parts: list[str]) -> bool:
    """`4,5` is a rating in much of the world."""
    return len(parts) == 2 and parts[0].isdigit() and parts[1] in ("0", "00", "5", "50")
