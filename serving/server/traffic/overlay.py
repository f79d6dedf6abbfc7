"""A canary's answers for some rows of a request, laid over the live model's for all of them."""

import numpy as np

from reviewflow.features import CHOSEN, CLASSES, CONFIDENT, FAMILIARITY, PROBABILITIES
from reviewflow.serving import tensors
from reviewflow.serving.server.batching.batch import blank
from reviewflow.serving.server.inference.examples import SCORES
from reviewflow.serving.server.inference.servable import Inference, Response, Servable
from reviewflow.serving.tensors import Tensors

_BY_CLASS = (PROBABILITIES, SCORES, CHOSEN, CLASSES)
# What an export that is older than these outputs counts as giving.
_LACKING = {CONFIDENT: True, FAMILIARITY: np.nan}


def can_stand_in(canary: Servable, inference: Inference[Response]) -> bool:
    """Whether it takes the same inputs and gives the same outputs."""
    for signature in inference.signatures:
        own = canary.signatures.get(signature.name)
        if not own or own.inputs.keys() != signature.inputs.keys():
            return False
        if signature.outputs.keys() - own.outputs.keys() - _LACKING.keys():
            return False
    return True


def narrowed(canary: Servable, inference: Inference[Response], rows: np.ndarray) -> Inference[None]:
    """The same request of the canary, for those rows."""
    signatures = [canary.signatures[signature.name] for signature in inference.signatures]
    feeds, fetches = Tensors(), set()
    for live, own in zip(inference.signatures, signatures, strict=True):
        feeds |= {own.inputs[alias]: inference.feeds[t][rows] for alias, t in live.inputs.items()}
        for alias, tensor in own.outputs.items():
            if alias not in live.outputs or live.outputs[alias] in inference.fetches:
                fetches.add(tensor)
    return Inference(signatures, feeds, tuple(sorted(fetches)), lambda _: None, lambda _: b"")


def overlaid(
    live: Servable,
    inference: Inference[Response],
    values: Tensors,
    canary: Servable,
    own_values: Tensors,
    rows: np.ndarray,
) -> Tensors:
    """Under the live model's names. Its classes keep their columns, and new ones follow."""
    assert live.card and canary.card
    classes = list(dict.fromkeys([*live.card.classes, *canary.card.classes]))
    column_of = {name: column for column, name in enumerate(classes)}
    columns = [column_of[name] for name in canary.card.classes]
    merged = dict(values)
    for signature in inference.signatures:
        own = canary.signatures[signature.name].outputs
        for alias, tensor in signature.outputs.items():
            if tensor not in values:
                continue
            whole = values[tensor]
            part = own_values[own[alias]] if alias in own else np.array(_LACKING[alias])
            if alias == CLASSES:
                whole = np.tile(tensors.strings(map(str.encode, classes)), (len(whole), 1))
            elif whole.ndim == 1:
                whole = whole.copy()
                whole[rows] = part
            else:
                places = columns if alias in _BY_CLASS else range(part.shape[1])
                whole = _widened(whole, max(places, default=-1) + 1)
                whole[rows] = blank(whole)
                whole[np.ix_(rows, np.array(places, int))] = part
            merged[tensor] = whole
    return merged


def _widened(table: np.ndarray, width: int) -> np.ndarray:
    wide = np.full((len(table), max(width, table.shape[1])), blank(table), table.dtype)
    wide[:, : table.shape[1]] = table
    return wide
