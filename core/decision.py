"""The one rule that turns probabilities into an answer. It runs inside every export."""

from collections.abc import Callable, Sequence
from typing import Any


def decide(probabilities: Any, weights: Sequence[float] | Any, argmax: Callable[..., Any]) -> Any:
    """Each row's class: that of the highest probability times weight, by NumPy or TensorFlow."""
    return argmax(probabilities if weights is None else probabilities * weights, 1)
