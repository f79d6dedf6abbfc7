"""The tab for trying a text on the live model, or on that of any run."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass
from math import isnan

from reviewflow.api.chosen_model import chosen_model
from reviewflow.model_card import ModelCard
from reviewflow.quiet import chatter_to
from reviewflow.reports.passages import passage
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.predictions import Prediction
from reviewflow.store.history import History
from reviewflow.web.rendering import render
from reviewflow.web.site import Site


@dataclass(frozen=True)
class _Loaded:
    title: str
    card: ModelCard
    classifier: Classifier


class Trying:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._loaded: _Loaded | None = None

    def show(self, run: int | None = None) -> str:
        """With no model live, that of the newest run."""
        site = self._site
        runs = [one for one in History(site.workspace).runs(site.name) if one.accuracy is not None]
        if run is None and runs and not site.live_version:
            run = runs[-1].id
        with self._lock:
            columns = self._model(run).classifier.text_columns()
        fields = columns if len(columns) > 1 else ["Text"]
        return render("try.html", site=site, runs=runs[::-1], run=run, fields=fields)

    def answer(self, texts: list[str], run: int | None = None) -> str:
        """`texts` has a part for each of the model's columns."""
        if not any(map(str.strip, texts)):
            return ""
        with self._lock:
            model = self._model(run)
            text = model.card.text_separator.join(texts)
            answers = model.classifier.predict([text])
            [explanation] = model.classifier.explain([text])
        familiarity = answers.familiarity[0].item()
        return render(
            "answer.html",
            found=answers[0],
            title=model.title,
            card=model.card,
            unfamiliar=None if isnan(familiarity) else familiarity < 0,
            shares=_in_order(answers[0], model.card),
            passage=passage(text, explanation),
        )

    def close(self) -> None:
        self._loaded = None
        self._stack.close()

    def _model(self, run: int | None) -> _Loaded:
        """Kept between texts, which `predict` would each load the model for."""
        site, keep = self._site, self._stack.enter_context
        version = site.live_version if run is None else None
        title = f"version {version}" if run is None else f"run {run}"
        if not self._loaded or self._loaded.title != title:
            self.close()
            export = keep(chosen_model(site.workspace, site.name, version, run)).export
            with chatter_to(None):
                classifier = keep(Classifier(export, bounded=True))
            card = ModelCard.read(export)
            assert card
            self._loaded = _Loaded(title, card, classifier)
        return self._loaded


def _in_order(found: Prediction, card: ModelCard) -> list[tuple[str, float]]:
    """A scale in its own order, and anything else with the likeliest first."""
    shares = list(found.probabilities.items())
    if card.kind == "ordered":
        return [share for _, share in sorted(zip(card.values, shares, strict=True))]
    return sorted(shares, key=lambda share: (share[0] not in (found.labels or ()), -share[1]))
