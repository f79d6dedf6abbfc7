"""Every family scores its own rows only with fits that left them out."""

import random

import numpy as np
import pytest

from reviewflow.examples.crossed import CrossedAnswers
from reviewflow.models.training.truth import read_targets
from reviewflow.storage import locate
from tests.reviews import reviews
from tests.trainer.stages import settings_of, small, train, transform

FAMILIES = {
    "evidence": settings_of("default"),
    "classic": small("bag-of-words", text__length=120, training__batch_size=20),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_real_labels_are_learned_and_random_ones_are_not(family, tmp_path):
    """A leak would show on the rows whose labels are coin tosses, which a fit can memorise."""
    coin = random.Random(0)
    rows = [(" ".join(text.split()[-120:]), label) for text, label in reviews(900)]
    tossed = [(text, coin.choice(["negative", "positive"])) for text, _ in rows[600:]]
    splits = {"train": rows[100:600] + tossed, "validation": rows[:100]}
    transformed = transform(tmp_path, FAMILIES[family], splits, crossed=True)

    trained = train(tmp_path, FAMILIES[family], transformed)

    crossed = CrossedAnswers.read(locate(trained.run.uri))
    labels = read_targets(transformed.examples.uri, list(splits), transformed.task)
    right = crossed.probabilities.argmax(1) == labels
    assert len(set(crossed.keys)) == 900
    assert np.r_[right[:500], right[800:]].mean() > 0.62
    assert 0.42 < right[500:800].mean() < 0.58
