"""A checked request, ready to run: what to feed and fetch, and how to answer from that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from grpc import StatusCode

from reviewflow.features import CLASSIFY_SIGNATURE, PREDICT_SIGNATURE, REGRESS_SIGNATURE
from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.server.servable import Servable, Signature
from reviewflow.serving.tensors import Tensors

Response = TypeVar("Response")

CLASSIFY_METHOD = "tensorflow/serving/classify"
REGRESS_METHOD = "tensorflow/serving/regress"
PREDICT_METHOD = "tensorflow/serving/predict"

# The other signatures pad each row to the longest, so an answer would depend on its neighbours.
_ROW_BY_ROW = (PREDICT_SIGNATURE, CLASSIFY_SIGNATURE, REGRESS_SIGNATURE)


@dataclass(slots=True)
class Plan(Generic[Response]):
    signatures: Sequence[Signature]
    feeds: Tensors
    fetches: tuple[str, ...]
    finish: Callable[[Tensors], Response]


def check_predict_method(model: Servable, signature: Signature) -> None:
    known = (PREDICT_METHOD, CLASSIFY_METHOD, REGRESS_METHOD)
    if model.settings.enable_signature_method_name_check and signature.method not in known:
        raise ServingError(
            StatusCode.INTERNAL,
            f"Expected prediction signature method_name to be one of {{{', '.join(known)}}}. "
            f"Was: {signature.method}",
        )


def check_texts(model: Servable, plan: Plan[Response]) -> bool:
    """Hold a request to one of our exports to the limits. True if it may join a batch."""
    batchable = all(signature.name in _ROW_BY_ROW for signature in plan.signatures) and all(
        texts.ndim == 1 for texts in plan.feeds.values()
    )
    for texts in plan.feeds.values():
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
