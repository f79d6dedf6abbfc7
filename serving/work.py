"""Texts cut into runs of a graph that are each short and small."""

from collections.abc import Iterator, Sequence

from reviewflow.cost import RUN_BYTES
from reviewflow.features import EXPLAIN_SIGNATURE
from reviewflow.model_card import ModelCard
from reviewflow.serving.errors import invalid

RUN_TEXTS = 256
OVERSIZE_RUNS = 2
"""A text cannot be cut. Those that cost more than this take turns, which bounds their memory."""
MAX_TEXT_MEMORY_BYTES = 9 * RUN_BYTES


def costs_of(card: ModelCard, signature: str, texts: Sequence[bytes]) -> list[float]:
    """Each text's share of a run."""
    passes = card.cost.explain_passes if signature == EXPLAIN_SIGNATURE else 1
    runs, classes = card.cost.runs, len(card.classes)
    return [passes * runs(text, classes) for text in texts]


def require_affordable(card: ModelCard, texts: Sequence[bytes], costs: Sequence[float]) -> None:
    classes = len(card.classes)
    for text, cost in zip(texts, costs, strict=True):
        if cost > OVERSIZE_RUNS and card.cost.memory_bytes(text, classes) > MAX_TEXT_MEMORY_BYTES:
            raise invalid(
                f"A text of about {card.cost.tokens(text):,} tokens would take a model of "
                f"{classes:,} classes over {MAX_TEXT_MEMORY_BYTES / 1e6:.0f} MB to score, which "
                "is the limit. Shorten it."
            )


def cuts(costs: Sequence[float], most_rows: float, most_cost: float = 1) -> Iterator[slice]:
    """Consecutive stretches that keep to both bounds, or else have one row."""
    start, total = 0, 0.0
    for row, cost in enumerate(costs):
        if row > start and (row - start >= most_rows or total + cost > most_cost):
            yield slice(start, row)
            start, total = row, 0.0
        total += cost
    if len(costs):
        yield slice(start, len(costs))
