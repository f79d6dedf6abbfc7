"""How deeply parsed JSON is nested. Code that walks it by recursion needs a bound first."""

from typing import Any

_NESTS = (list, dict)


def is_too_deep(value: Any, most_levels: int) -> bool:
    """Whether more than `most_levels` lists and objects lie one within another."""
    level = [value] if type(value) in _NESTS else []
    for _ in range(most_levels):
        if not level:
            break
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _NESTS
        ]
    return bool(level)
