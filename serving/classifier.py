"""One of our exports, scoring texts in this process through the session that a server uses."""

import threading
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Self

import numpy as np

from reviewflow.errors import InputError
from reviewflow.features import (
    CLASSES,
    EXPLAIN_SIGNATURE,
    PREDICT_SIGNATURE,
    TEXT,
    TOKENS,
    WEIGHTS,
)
from reviewflow.model_card import ModelCard
from reviewflow.serving.columns import trained_columns
from reviewflow.serving.predictions import Explanation, Predictions, explanations
from reviewflow.serving.runtime import CPUS
from reviewflow.serving.runtime.session import Session, SessionOptions
from reviewflow.serving.tensors import Tensors, strings
from reviewflow.serving.texts import Columns, Given, Texts
from reviewflow.serving.work import OVERSIZE_RUNS, RUN_TEXTS, costs_of, cuts, require_affordable

_SORTED_TEXTS = 16 * RUN_TEXTS


class Classifier:
    """Takes any number of texts, or a table, and answers in their order. Thread-safe.

    If `bounded`, it refuses a text that a server would refuse for the memory that it takes.
    """

    def __init__(self, export: Path, *, bounded: bool = False) -> None:
        export = Path(export)
        card = ModelCard.read(export)
        if card is None:
            raise InputError(f"{export} is not a model that reviewflow exported.")
        self.classes = card.classes
        self.card, self._bounded = card, bounded
        self._columns = trained_columns(export, card)
        self._oversize = threading.Lock()
        self._session = Session(export, SessionOptions(inline=True))
        # A server's models are closed by hand. These are often just let go of, as in a notebook.
        weakref.finalize(self, self._session.close).atexit = False

    def text_columns(self) -> list[str]:
        return self._columns

    def predict(self, texts: Given, *, text: Columns = None) -> Predictions:
        given = Texts.of(texts, text, self._columns)
        # `classes` only repeats the card's for each row.
        outputs = tuple(self._session.signatures[PREDICT_SIGNATURE].outputs.keys() - {CLASSES})
        parts = []
        for order, results in self._run_all(PREDICT_SIGNATURE, given.encoded(), outputs):
            runs = list(results)
            whole = {name: np.concatenate([run[name] for run in runs])[order] for name in outputs}
            parts.append(Predictions.of(whole, self.classes))
        return Predictions.joined(parts, self.classes).laid_out_as(given)

    def explain(self, texts: Given, *, text: Columns = None) -> list[Explanation]:
        if EXPLAIN_SIGNATURE not in self._session.signatures:
            raise InputError("This model has no `explain` signature.")
        given, explained = Texts.of(texts, text, self._columns), []
        for order, results in self._run_all(EXPLAIN_SIGNATURE, given.encoded(), (TOKENS, WEIGHTS)):
            found = [explanation for result in results for explanation in explanations(result)]
            explained += [found[place] for place in order]
        return [explanation or [] for explanation in given.spread(explained)]

    def _run_all(
        self, name: str, texts: list[bytes], outputs: tuple[str, ...]
    ) -> Iterator[tuple[np.ndarray, Iterator[Tensors]]]:
        """For each stretch of texts, where each one's answer is, and the outputs of their runs.

        Texts of like length share a run, since a graph pads them to the longest.
        """
        costs = np.array(costs_of(self.card, name, texts))
        if self._bounded:
            require_affordable(self.card, texts, costs.tolist())
        for start in range(0, len(texts), _SORTED_TEXTS):
            order = np.argsort(-costs[start : start + _SORTED_TEXTS], kind="stable")
            ranked, ranked_costs = (
                [texts[start + at] for at in order],
                costs[start + order].tolist(),
            )
            runs = [(ranked[cut], sum(ranked_costs[cut])) for cut in cuts(ranked_costs, RUN_TEXTS)]
            yield np.argsort(order), self._side_by_side(name, runs, outputs)

    def _side_by_side(
        self, name: str, runs: Sequence[tuple[list[bytes], float]], outputs: tuple[str, ...]
    ) -> Iterator[Tensors]:
        """One run on each core. Few wait their turn, so that Ctrl-C need not wait for them."""
        if len(runs) == 1:
            yield self._run(name, *runs[0], outputs)
            return
        pending: deque[Future[Tensors]] = deque()
        with ThreadPoolExecutor(CPUS) as pool:
            for texts, cost in runs:
                pending.append(pool.submit(self._run, name, texts, cost, outputs))
                if len(pending) > 2 * CPUS:
                    yield pending.popleft().result()
            for future in pending:
                yield future.result()

    def _run(self, name: str, texts: list[bytes], cost: float, outputs: tuple[str, ...]) -> Tensors:
        signature = self._session.signatures[name]
        with self._oversize if cost > OVERSIZE_RUNS else nullcontext():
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
