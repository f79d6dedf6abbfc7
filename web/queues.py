"""A list of texts to go through: which are left, and what each offers to choose from."""

import secrets
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from reviewflow.api.audit import audit
from reviewflow.api.predict import predict
from reviewflow.api.suggest import suggest
from reviewflow.monitoring.labelling.sheets import Sheet, SheetRow
from reviewflow.tasks.scales import number_in
from reviewflow.tasks.tags import tags_of
from reviewflow.web.site import Site

QueueName = Literal["label", "audit"]

_KEYS = "1234567890"
_MOST_TEXTS = 100
_MOST_STEPS = 21


class Step(NamedTuple):
    row: int
    batch: int | None
    """The correction that it made. None for a text that was skipped."""


@dataclass(frozen=True)
class Choice:
    number: int
    """Its place among the queue's classes."""
    name: str
    key: str
    offered: bool
    """Shown without a search."""
    suggested: bool
    present: bool


class Queue:
    def __init__(self, sheet: Sheet, likely: list[list[str]], version: int | None) -> None:
        """`likely` has each row's likeliest classes, where there are too many to show them all."""
        self.sheet, self.version, self.classes = sheet, version, list(sheet.classes)
        self._likely = likely
        self._name = secrets.token_hex(4)
        self.left = deque(range(len(sheet.items)))
        self.done: list[Step] = []

    @property
    def row(self) -> SheetRow | None:
        return self.sheet.items[self.left[0]] if self.left else None

    @property
    def turn(self) -> str:
        """Names the text that is up, so that an answer from a stale page labels no other."""
        return f"{self._name}-{self.left[0] if self.left else 'end'}"

    def row_of(self, batch: int | None) -> SheetRow | None:
        return next((self.sheet.items[one.row] for one in self.done if one.batch == batch), None)

    def learn(self, labels: Collection[str]) -> None:
        """Offer their classes from now on."""
        self.classes = list(dict.fromkeys(chain(self.classes, *map(tags_of, labels))))

    def advance(self, batch: int | None) -> None:
        self.done.append(Step(self.left.popleft(), batch))

    def put_back(self, step: Step) -> None:
        self.done.remove(step)
        self.left.appendleft(step.row)

    def keep_only(self, standing: Collection[int | None]) -> None:
        """A text whose correction was undone, here or by a command, comes up again."""
        for step in reversed(self.done):
            if step.batch is not None and step.batch not in standing:
                self.put_back(step)

    def choices(self) -> list[Choice]:
        """A few classes keep their keys from text to text. Of many, the likeliest get them."""
        if not (row := self.row):
            return []
        suggested, present = tags_of(row.suggested_label), tags_of(row.label or "")
        self.learn([row.suggested_label, row.label or ""])
        if _all_fit(self.sheet, self.classes):
            offered = _in_order(self.classes)
            keys = _own_digits(offered) or dict(zip(offered, _KEYS, strict=False))
        else:
            marked = list(dict.fromkeys([*suggested, *present]))
            likely = self._likely[self.left[0]] if self._likely else []
            others = [name for name in likely if name not in marked and name in self.classes]
            offered = marked + others[: max(len(_KEYS) - 1 - len(marked), 0)]
            keys = dict(zip(offered, _KEYS, strict=False))
        numbers = {name: number for number, name in enumerate(self.classes)}
        return [
            Choice(
                numbers[name],
                name,
                keys.get(name, ""),
                place < len(offered),
                name in suggested,
                name in present,
            )
            for place, name in enumerate(dict.fromkeys([*offered, *self.classes]))
        ]


def _all_fit(sheet: Sheet, classes: list[str]) -> bool:
    return len(classes) <= (_MOST_STEPS if sheet.kind == "ordered" else len(_KEYS))


def _in_order(classes: list[str]) -> list[str]:
    """An older model has its numbers in the order of the alphabet."""
    values = {name: value for name in classes if (value := number_in(name)) is not None}
    return sorted(classes, key=values.__getitem__) if len(values) == len(classes) else classes


def _own_digits(classes: list[str]) -> dict[str, str]:
    """Empty unless they are numbers from 0 to 10. The 0 stands for 10 where it is free."""
    keys = {name: name[-1] for name in classes if name != "10" or "0" not in classes}
    return keys if set(classes) <= {*_KEYS, "10"} else {}


def new_queue(site: Site, name: QueueName) -> Queue:
    """Slow: it may load the encoder."""
    version = site.live_version
    if name == "audit":
        sheet = audit(**site.where)
        del sheet.items[_MOST_TEXTS:]
    else:
        sheet = suggest(site.data or None, count=_MOST_TEXTS, text=site.text, **site.where)
    likely = []
    if version and sheet.items and not _all_fit(sheet, sheet.classes):
        answers = predict([row.text for row in sheet.items], **site.where)
        ranks = (-answers.probabilities).argsort()[:, : len(_KEYS)]
        likely = [[answers.classes[column] for column in row] for row in ranks]
    return Queue(sheet, likely, version)
