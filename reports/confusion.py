"""Which classes are taken for which."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

MOST_CLASSES = 50
_MOST_PAIRS = 8


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    """Largest first. Past MOST_CLASSES, those involved in the most mistakes."""
    others: int
    """How many more classes share one last row and column."""
    counts: list[list[int]]
    """A row for each label and a column for each answer."""
    commonest: list[tuple[str, str, int, float]]
    """Mistakes: the label, the answer, their rows, and those as a share of the label's."""
    answered: set[str]


def confusion(labels: Iterable[str], answers: Iterable[str]) -> Confusion:
    pairs = Counter(zip(labels, answers, strict=True))
    sizes, trouble = Counter[str](), Counter[str]()
    for (label, answer), rows in pairs.items():
        sizes[label] += rows
        for name in (label, answer):
            trouble[name] += rows * (label != answer)
    troubled = sorted(trouble, key=lambda name: (-trouble[name], -sizes[name], name))
    shown = troubled if len(troubled) <= MOST_CLASSES else troubled[: MOST_CLASSES - 1]
    classes = sorted(shown, key=lambda name: (-sizes[name], name))
    others = len(troubled) - len(classes)

    place = {name: number for number, name in enumerate(classes)}
    width = len(classes) + bool(others)
    counts = [[0] * width for _ in range(width)]
    for (label, answer), rows in pairs.items():
        counts[place.get(label, -1)][place.get(answer, -1)] += rows
    mistakes = [
        (label, answer, rows, rows / sizes[label])
        for (label, answer), rows in pairs.most_common()
        if label != answer
    ]
    answered = {answer for _, answer in pairs}
    return Confusion(classes, others, counts, mistakes[:_MOST_PAIRS], answered)
