"""What one of our exports answered, read from its outputs."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from reviewflow.features import (
    CHOSEN,
    CLASSIFY_SIGNATURE,
    COLUMNS_SIGNATURE,
    CONFIDENT,
    LABEL,
    PREDICT_SIGNATURE,
    SCORE,
)
from reviewflow.model_card import ModelCard
from reviewflow.serving.server.inference.examples import SCORES
from reviewflow.serving.server.inference.servable import Inference, Response, Servable
from reviewflow.serving.tensors import Tensors
from reviewflow.tasks.decision import Decision


@dataclass(slots=True)
class Answers:
    labels: list[tuple[str, ...]]
    """Each row's label, or its tags."""
    scores: list[float]
    unsure: int
    """How many said that they are not `confident`."""


def answers_of(model: Servable, inference: Inference[Response], values: Tensors) -> Answers | None:
    """`values` are `model`'s own. None if the request's signatures give no label and score."""
    assert model.card is not None
    for asked in inference.signatures:
        outputs = model.signatures[asked.name].outputs
        if asked.name in (PREDICT_SIGNATURE, COLUMNS_SIGNATURE):
            sure = values[outputs[CONFIDENT]].tolist() if CONFIDENT in outputs else []
            if CHOSEN in outputs:
                labels = _marked(model.card, values[outputs[CHOSEN]])
            else:
                labels = [(label.decode(),) for label in values[outputs[LABEL]].flat]
            return Answers(labels, values[outputs[SCORE]].ravel().tolist(), sure.count(False))
        if asked.name == CLASSIFY_SIGNATURE:
            return _decided(model.card, values[outputs[SCORES]])
    return None


def _decided(card: ModelCard, probabilities: np.ndarray) -> Answers:
    decision = Decision.of(card)
    scores = probabilities[range(len(probabilities)), decision.best(probabilities)]
    marks = decision.task.marks(decision.task.answers(probabilities, decision.weights))
    return Answers(_marked(card, marks), scores.tolist(), 0)


def _marked(card: ModelCard, marks: np.ndarray) -> list[tuple[str, ...]]:
    return [tuple(compress(card.classes, row)) for row in marks.tolist()]
