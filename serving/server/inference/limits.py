"""What one request may ask of one of our exports."""

import numpy as np

from reviewflow.features import CLASSIFY_SIGNATURE, PREDICT_SIGNATURE, REGRESS_SIGNATURE
from reviewflow.serving.errors import invalid
from reviewflow.serving.server.inference.servable import Inference, Response, Servable

# The other signatures pad each row to the longest, so an answer would depend on its neighbours.
_ROW_BY_ROW = (PREDICT_SIGNATURE, CLASSIFY_SIGNATURE, REGRESS_SIGNATURE)


def check_texts(model: Servable, inference: Inference[Response]) -> bool:
    """Hold a request to one of our exports to the limits. True if it may join a batch."""
    batchable = all(signature.name in _ROW_BY_ROW for signature in inference.signatures) and all(
        texts.ndim == 1 for texts in inference.feeds.values()
    )
    for texts in inference.feeds.values():
        if texts.dtype.hasobject:
            _check_limits(model, texts, padded=not batchable)
    return batchable


def _check_limits(model: Servable, texts: np.ndarray, *, padded: bool) -> None:
    settings = model.settings
    if texts.size > settings.max_texts_per_request:
        raise invalid(
            f"The request holds {texts.size} texts, and the limit is "
            f"{settings.max_texts_per_request}. Send fewer, or raise --max_texts_per_request."
        )
    longest = max(map(len, texts.flat), default=0)
    if longest > settings.max_text_bytes:
        raise invalid(
            f"A text is {longest} bytes long, and the limit is {settings.max_text_bytes}. "
            "Shorten it, or raise --max_text_bytes."
        )
    if padded and texts.size * longest > 4 * settings.max_text_bytes:
        raise invalid(
            f"Padding {texts.size} texts to the longest, of {longest} bytes, passes the limit of "
            f"{4 * settings.max_text_bytes} bytes. Send fewer at a time."
        )
