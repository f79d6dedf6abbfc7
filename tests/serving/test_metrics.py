"""The server's counts of what our models predict."""

from types import SimpleNamespace

import numpy as np

from reviewflow.model_card import ModelCard
from reviewflow.serving import tensors
from reviewflow.serving.server.api.metrics import Metrics
from reviewflow.serving.server.inference.answers import answers_of
from reviewflow.serving.server.traffic.canaries import Canaries
from reviewflow.serving.server.traffic.request_logs import RequestLogs
from reviewflow.serving.settings import ServerSettings


def page_after(card, name, **outputs):
    signature = SimpleNamespace(name=name, outputs={alias: alias for alias in outputs})
    model = SimpleNamespace(name="m", version=1, card=card, signatures={name: signature})
    metrics = Metrics(["m"], RequestLogs(ServerSettings()), Canaries(None))
    metrics.predictions(model, answers_of(model, SimpleNamespace(signatures=[signature]), outputs))
    return metrics.page().decode()


def test_classify_is_counted_by_the_exports_own_decision():
    card = ModelCard(["common", "rare"], "rare", 1, answer_weights=[1, 4])
    page = page_after(card, "classify", scores=np.array([[0.75, 0.25]], np.float32))
    assert 'predictions_total{label="rare",model_name="m",version="1"} 1.0' in page
    assert 'prediction_score_sum{model_name="m",version="1"} 0.25' in page


def test_each_chosen_tag_and_each_unsure_answer_is_counted():
    card = ModelCard(["a", "b"], None, 1, kind="multiple", answer_weights=[0.5, 0.2])
    scores = np.array([[0.9, 0.3], [0.1, 0.1]], np.float32)
    predicted = page_after(
        card,
        "serving_default",
        label=tensors.strings([b"a", b"a"]),
        score=scores[:, 0],
        chosen=scores > [0.5, 0.2],
        confident=np.array([True, False]),
    )
    assert 'unsure_predictions_total{model_name="m",version="1"} 1.0' in predicted
    for page in (predicted, page_after(card, "classify", scores=scores)):
        for tag in "ab":
            assert f'predictions_total{{label="{tag}",model_name="m",version="1"}} 1.0' in page
