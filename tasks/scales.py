"""Where labels stand on a scale, as far as their names say."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(
    r"([-+]?\d{1,9}(?:[.,]\d{1,6})?)\s*(stars?|★|/\s*\d+|(?:out )?of \d+(?: stars)?)?", re.ASCII
)
_STARS = re.compile("([★⭐*]+)☆*")
_WORDS = [
    scale.split(", ")
    for scale in (
        "very negative, negative, somewhat negative, neutral, somewhat positive, positive, "
        "very positive",
        "none, very low, low, medium, moderate, high, very high, urgent, critical",
        "terrible, very poor, very bad, poor, bad, fair, average, ok, good, very good, great, "
        "excellent",
        "strongly disagree, disagree, neutral, agree, strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "one star, two stars, three stars, four stars, five stars",
    )
]


def number_in(label: str) -> float | None:
    """As in `4`, `3,5`, `4 stars`, `8/10` and `★★★★☆`."""
    if stars := _STARS.fullmatch(label.replace("\ufe0f", "")):
        return float(len(stars[1]))
    found = _NUMBER.fullmatch(label.lower())
    return float(found[1].replace(",", ".")) if found else None


def is_bare_number(label: str) -> bool:
    """Such a label may as well be a class's id."""
    found = _NUMBER.fullmatch(label.lower())
    return bool(found and not found[2])


def values_of(classes: Sequence[str]) -> list[float] | None:
    """Their numbers or, for the usual words of a scale, 1, 2, 3 and so on."""
    numbers = [number for name in classes if (number := number_in(name)) is not None]
    if len(set(numbers)) == len(classes):
        return numbers
    names = [re.sub(r"[\s_-]+", " ", name.lower()) for name in classes]
    for words in _WORDS:
        if len(steps := [word for word in words if word in names]) == len(names):
            return [steps.index(name) + 1.0 for name in names]
    return None
