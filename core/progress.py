"""How long work tells whoever is watching where it stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    """A component's name, or a step outside the pipeline."""
    detail: str = ""
    fraction: float | None = None
    """From 0 to 1 where it is known."""
    finished: bool = False


Listener = Callable[[Progress], None]

# Not a context variable: Beam runs work on threads of its own.
_listeners: list[Listener] = []


def report(
    stage: str, detail: str = "", fraction: float | None = None, *, finished: bool = False
) -> None:
    for listener in _listeners:
        listener(Progress(stage, detail, fraction, finished))


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
