"""What one request may ask of one of our exports, and what it will cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from reviewflow.features import (
    CLASSIFY_SIGNATURE,
    COLUMNS_SIGNATURE,
    PREDICT_SIGNATURE,
    REGRESS_SIGNATURE,
    TEXT_SEPARATOR,
)
from reviewflow.serving.errors import invalid
from reviewflow.serving.server.inference.servable import Inference, Response, Servable
from reviewflow.serving.work import costs_of, require_affordable

# The other signatures pad each row to the longest, so an answer would depend on its neighbours.
_ROW_BY_ROW = (PREDICT_SIGNATURE, COLUMNS_SIGNATURE, CLASSIFY_SIGNATURE, REGRESS_SIGNATURE)


@dataclass(slots=True)
class Work:
    """The defaults are for a model of which nothing is known."""

    costs: list[float] | None = None
    """Each row's share of a run."""
    padded: bool = False
    """Its outputs are padded to its longest row, so it may not share a batch."""
    answer_values: int = 0
    texts: Sequence[bytes] = ()
    """Each row's inputs, joined as the model joins them."""


def require_few_texts(model: Servable, count: int) -> None:
    most = model.settings.max_texts_per_request
    if model.card and count > most:
        raise invalid(
            f"The request holds {count} texts, and the limit is {most}. "
            "Send fewer, or raise --max_texts_per_request."
        )


def weigh(model: Servable, inference: Inference[Response]) -> Work:
    """Raises ServingError for a request to one of our exports that is past a limit."""
    if model.card is None:
        return Work()
    card, settings, signature = model.card, model.settings, inference.signatures[0]
    if misfit := inference.misfit():
        raise invalid(misfit)
    order = card.text_columns if signature.name == COLUMNS_SIGNATURE else ()
    columns = [inference.feeds[signature.inputs[alias]] for alias in order or signature.inputs]
    require_few_texts(model, len(columns[0]))
    if not all(column.dtype.hasobject for column in columns):
        raise invalid(f"The input {', '.join(signature.inputs)} must hold strings (DT_STRING).")
    if len(set(map(len, columns))) > 1:
        raise invalid(f"The inputs {', '.join(signature.inputs)} must be of one length.")
    texts = list(map(TEXT_SEPARATOR.encode().join, zip(*columns, strict=True)))
    if (longest := max(map(len, texts), default=0)) > settings.max_text_bytes:
        raise invalid(
            f"A text is {longest} bytes long, and the limit is {settings.max_text_bytes}. "
            "Shorten it, or raise --max_text_bytes."
        )
    padded = signature.name not in _ROW_BY_ROW
    if padded and len(texts) * longest > 4 * settings.max_text_bytes:
        raise invalid(
            f"Padding {len(texts)} texts to the longest, of {longest} bytes, passes the limit of "
            f"{4 * settings.max_text_bytes} bytes. Send fewer at a time."
        )
    width = max(map(card.cost.tokens, texts), default=0) if padded else len(card.classes)
    wide = sum(len(each.tables.intersection(inference.fetches)) for each in inference.signatures)
    values = len(texts) * (len(inference.fetches) + wide * (width - 1))
    if values > settings.max_answer_values:
        raise invalid(
            f"The answer would hold {values} values, and the limit is "
            f"{settings.max_answer_values}. Send fewer texts, or raise --max_answer_values."
        )
    costs = costs_of(card, signature.name, texts)
    require_affordable(card, texts, costs)
    return Work(costs, padded, values, texts)
