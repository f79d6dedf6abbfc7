"""A trained export, served."""

import numpy as np
import tensorflow as tf

import reviewflow
from reviewflow.workspace import Workspace
from tests.reviews import reviews
from tests.serving.servers import serving


def test_every_route_gives_tensorflows_own_probabilities(trained):
    texts = [text for text, _ in reviews(300, skip=3000)] + ["", "영화"]
    model = tf.saved_model.load(str(Workspace.open(trained.workspace).export("reviews")))
    expected = model.signatures["serving_default"](text=tf.constant(texts))["probabilities"]

    def probabilities(**where):
        rows = reviewflow.predict(texts, **where).predictions
        return [list(row.probabilities.values()) for row in rows]

    with serving(f"--workspace={trained.workspace}", "--rest_api_port=-1") as server:
        examples = {"signature_name": "classify", "examples": [{"text": text} for text in texts]}
        routes = [
            probabilities(workspace=trained.workspace),
            probabilities(server=server.address),
            server.rest("reviews:predict", {"inputs": texts})[1]["outputs"]["probabilities"],
            [
                [p for _, p in row]
                for row in server.rest("reviews:classify", examples)[1]["results"]
            ],
        ]
    for found in routes:
        np.testing.assert_allclose(found, expected, atol=1e-5)
