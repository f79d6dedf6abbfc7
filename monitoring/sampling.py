"""An even sample of a stream of unknown length, in bounded memory."""

from operator import itemgetter
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Sample(Generic[Item]):
    """Each item comes with a random draw from 0 to 1, and the lowest draws are kept."""

    def __init__(self, most: int) -> None:
        self.bar = 1.0
        """An item whose draw is not below it would not be kept, so need not be made."""
        self._most = most
        self._kept: list[tuple[float, Item]] = []

    def offer(self, draw: float, item: Item) -> None:
        if draw < self.bar:
            self._kept.append((draw, item))
            if len(self._kept) > 1.5 * self._most:
                self._trim()

    def items(self) -> list[Item]:
        """In random order, so any first part of them is an even sample too."""
        self._trim()
        return [item for _, item in self._kept]

    def _trim(self) -> None:
        self._kept.sort(key=itemgetter(0))
        if len(self._kept) > self._most:
            self.bar = self._kept[self._most][0]
            del self._kept[self._most :]
