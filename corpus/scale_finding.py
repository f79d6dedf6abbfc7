"""Whether classes are the steps of a scale."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from reviewflow.corpus.columns import names
from reviewflow.corpus.labels import label_key
from reviewflow.corpus.settings import LabelSettings
from reviewflow.errors import SettingsError
from reviewflow.tasks.scales import is_bare_number, number_in, values_of
from reviewflow.terminal import some_of

Sample = Callable[[], tuple[Sequence[str], Sequence[str]]]
"""Gives some texts and their labels."""

_WORD = re.compile(r"[a-zà-ÿа-яё']+|[^\W\d_]")
_CHARACTERS_READ = 2_000
# Any three classes lie on some line, and class ids run far higher than ratings.
_FEWEST_STEPS, _MOST_STEPS = 4, 21
_FEWEST_ROWS_A_STEP = 5
# Of the differences between the classes. Chance gives 1 / (classes - 1), and twice that is needed.
_LEAST_SHARE_ALONG, _LEAST_SIGNAL = 0.45, 3.0
_PLAIN_SENTIMENT = {"negative", "neutral", "positive"}


def find_scale(
    classes: Sequence[str], labels: LabelSettings, column: str, sample: Sample, *, expected: bool
) -> list[float] | None:
    """Each class's value, or None for plain classes. Raises SettingsError for a scale without any.

    If a scale is `expected`, names that can be one are enough.
    """
    if labels.order:
        return _values_by_order(classes, labels.order)
    if labels.kind in ("single", "multiple"):
        return None
    values = values_of(classes)
    if values is None and labels.kind == "ordered":
        raise SettingsError(
            f"labels.kind is ordered, but the names {some_of(classes)} do not say in what order. "
            "List them from lowest to highest in labels.order."
        )
    if values is None or labels.kind == "ordered" or expected:
        return values
    if len(classes) < 3 or set(map(label_key, classes)) == _PLAIN_SENTIMENT:
        return None
    if not all(map(is_bare_number, classes)) or names.has(column, names.RATING):
        return values
    if not _FEWEST_STEPS <= len(classes) <= _MOST_STEPS:
        return None
    return values if _words_follow(dict(zip(classes, values, strict=True)), *sample()) else None


def _values_by_order(classes: Sequence[str], order: Sequence[str]) -> list[float]:
    steps = list(dict.fromkeys(map(label_key, order)))
    if missing := [name for name in classes if label_key(name) not in steps]:
        raise SettingsError(f"labels.order lacks {some_of(missing)}. List every label.")
    numbers = [number for step in steps if (number := number_in(step)) is not None]
    rising = len(numbers) == len(steps) and numbers == sorted(set(numbers))
    values = numbers if rising else [place + 1.0 for place in range(len(steps))]
    return [values[steps.index(label_key(name))] for name in classes]


def _words_follow(values: dict[str, float], texts: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether the classes' words differ mostly along their numbers, as those of ratings do."""
    labelled = np.array(labels, object)
    steps = [name for name in values if (labelled == name).sum() >= _FEWEST_ROWS_A_STEP]
    if len(steps) < _FEWEST_STEPS:
        return False
    rows = [
        (text, steps.index(name)) for text, name in zip(texts, labels, strict=True) if name in steps
    ]
    words = [set(_WORD.findall(text[:_CHARACTERS_READ].lower())) for text, _ in rows]
    owners = np.repeat(np.arange(len(rows)), list(map(len, words)))
    places: dict[str, int] = {}
    ids = np.array([places.setdefault(word, len(places)) for row in words for word in row], int)
    step_of, uses = np.array([step for _, step in rows]), np.bincount(ids)
    sizes = np.bincount(step_of)

    # Each word's chi-squared, as a matrix over the classes, less what chance alone gives it.
    held = np.zeros((len(uses), len(steps)))
    np.add.at(held, (ids, step_of[owners]), 1)
    held = held[uses >= _FEWEST_ROWS_A_STEP]
    shares = np.bincount(step_of[owners], minlength=len(steps)) / max(len(owners), 1) + 1e-9
    due = held.sum(1, keepdims=True) * shares
    residuals = (held - due) / np.sqrt(due)
    chance = np.sum(1 - held.sum(1) / len(rows))
    levels = np.array([values[name] for name in steps])
    line = (levels - np.average(levels, weights=sizes)) * np.sqrt(shares)
    along = np.sum((residuals @ line) ** 2) / (line @ line) - chance
    overall = np.sum(residuals**2) - chance * (len(steps) - 1)
    needed = max(_LEAST_SHARE_ALONG, 2 / (len(steps) - 1))
    return bool(along > _LEAST_SIGNAL * np.sqrt(2 * len(held)) and along > needed * overall)
