"""One of our exports, scoring texts in this process through the session that a server uses."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
    RUN_BYTES,
    Explanation,
    Predictions,
    chunks_of,
    explanation_chunks,
    explanations,
)
from reviewflow.serving.runtime import CPUS
from reviewflow.serving.runtime.session import Session, SessionOptions
from reviewflow.serving.tensors import Tensors, strings


class Classifier:
    """Takes any number of texts, a chunk at a time, and answers in their order."""

    def __init__(self, export: Path) -> None:
        card = ModelCard.read(Path(export))
        if card is None:
            raise InputError(f"{export} is not a model that reviewflow exported.")
        self.classes = card.classes
        self._session = Session(Path(export), SessionOptions(inline=True))

    def predict(self, texts: Sequence[str]) -> Predictions:
        chunks = chunks_of(texts, max_bytes=RUN_BYTES // 2)
        results = self._run_all(PREDICT_SIGNATURE, chunks, (LABEL, SCORE, PROBABILITIES))
        return Predictions.joined([Predictions.of(r, self.classes) for r in results], self.classes)

    def explain(self, texts: Sequence[str]) -> list[Explanation]:
        if EXPLAIN_SIGNATURE not in self._session.signatures:
            raise InputError("This model has no `explain` signature.")
        results = self._run_all(EXPLAIN_SIGNATURE, explanation_chunks(texts), (TOKENS, WEIGHTS))
        return [explanation for result in results for explanation in explanations(result)]

    def _run_all(
        self, name: str, chunks: Iterable[list[bytes]], outputs: tuple[str, ...]
    ) -> Iterator[Tensors]:
        """Chunks run side by side, one on each core, and few are encoded ahead of their turn."""
        pending: deque[Future[Tensors]] = deque()
        with ThreadPoolExecutor(CPUS) as pool:
            for chunk in chunks:
                pending.append(pool.submit(self._run, name, chunk, outputs))
                if len(pending) > 2 * CPUS:
                    yield pending.popleft().result()
            for future in pending:
                yield future.result()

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
