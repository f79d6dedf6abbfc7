"""The server's counts of what our models predict."""

from types import SimpleNamespace

import numpy as np

from reviewflow.model_card import ModelCard
from reviewflow.serving.server.api.metrics import Metrics


def test_classify_is_counted_by_the_exports_own_decision():
    card = ModelCard(["common", "rare"], "rare", 1, answer_weights=[1, 4])
    model = SimpleNamespace(name="m", version=1, card=card)
    signature = SimpleNamespace(name="classify", outputs={"scores": "scores:0"})
    metrics = Metrics(["m"])
    metrics.predictions(model, signature, {"scores:0": np.array([[0.75, 0.25]], np.float32)})
    page = metrics.page().decode()
    assert 'predictions_total{label="rare",model_name="m",version="1"} 1.0' in page
    assert 'prediction_score_sum{model_name="m",version="1"} 0.25' in page
