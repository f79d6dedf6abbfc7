"""One of our exports, scoring texts in this process through the session that a server uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from reviewflow.errors import InputError
from reviewflow.features import (
    EXPLAIN_SIGNATURE,
    LABEL,
    PREDICT_SIGNATURE,
    PROBABILITIES,
    SCORE,
    TEXT,
    TOKENS,
    WEIGHTS,
)
from reviewflow.model_card import ModelCard
from reviewflow.serving.predictions import (
    Explanation,
    Predictions,
    chunks_of,
    explanation_chunks,
    explanations,
)
from reviewflow.serving.runtime.session import Session
from reviewflow.serving.tensors import Tensors, strings


class Classifier:
    """Takes any number of texts, a chunk at a time, and answers in their order."""

    def __init__(self, export: Path) -> None:
        card = ModelCard.read(Path(export))
        if card is None:
            raise InputError(f"{export} is not a model that reviewflow exported.")
        self.classes = card.classes
        self._session = Session(Path(export))

    def predict(self, texts: Sequence[str]) -> Predictions:
        outputs = (LABEL, SCORE, PROBABILITIES)
        chunks = [self._run(PREDICT_SIGNATURE, chunk, outputs) for chunk in chunks_of(texts)]
        return Predictions.joined([Predictions.of(c, self.classes) for c in chunks], self.classes)

    def explain(self, texts: Sequence[str]) -> list[Explanation]:
        if EXPLAIN_SIGNATURE not in self._session.signatures:
            raise InputError("This model has no `explain` signature.")
        return [
            explanation
            for chunk in explanation_chunks(texts)
            for explanation in explanations(self._run(EXPLAIN_SIGNATURE, chunk, (TOKENS, WEIGHTS)))
        ]

    def _run(self, name: str, texts: list[bytes], outputs: tuple[str, ...]) -> Tensors:
        signature = self._session.signatures[name]
        values = self._session.run(
            {signature.inputs[TEXT].name: strings(texts)},
            tuple(signature.outputs[output].name for output in outputs),
        )
        return dict(zip(outputs, values, strict=True))

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
