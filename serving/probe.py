"""Proves that an export serves: a fresh server process loads it and answers real requests."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import grpc
import numpy as np

from reviewflow.errors import ReviewflowError
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.model_card import ModelCard
from reviewflow.serving.client import Client
from reviewflow.serving.process import running_server

_AWKWARD_TEXTS = ("", " ", "<br />", "영화 🎬", "word " * 5_000)


def serving_fault(export: Path, texts: Sequence[str] = ()) -> str | None:
    """Why the export must not be served, or None. Loading runs its warm-up of each signature."""
    texts = [*texts, *_AWKWARD_TEXTS]
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder, DEFAULT_MODEL_NAME)
        base.mkdir()
        (base / "1").symlink_to(export.resolve())
        try:
            with running_server(base, DEFAULT_MODEL_NAME) as address, Client(address) as client:
                together, alone = client.predict(texts), client.predict(texts[:1])
        except (ReviewflowError, grpc.RpcError) as error:
            return f"A server could not serve the model: {error}"
    card = ModelCard.read(export)
    if not card or together.probabilities.shape != (len(texts), len(card.classes)):
        return "The served model did not give one probability for each text and class."
    if not np.allclose(together.probabilities.sum(axis=1), 1, atol=1e-3):
        return "The served model's probabilities do not add up to 1."
    if not np.allclose(together.probabilities[0], alone.probabilities[0], atol=1e-4):
        return "The served model's answer for a text depends on the others in its request."
    return None
