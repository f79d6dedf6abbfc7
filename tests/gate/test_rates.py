"""The gate's error rates on real reviews and real fits, at a small size of benchmarks/gate.py."""

import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.gate import Draw, creep, equal_retrains, spans
from tests.reviews import reviews


@pytest.fixture(scope="module")
def draw():
    with threadpool_limits(1):
        yield Draw(pd.DataFrame(reviews(4000), columns=["text", "label"]), 1000, seed=0)


def test_five_points_worse_is_refused_and_equal_is_not(draw):
    assert not any(draw.verdict(draw.model(5, n), draw.model(0, n)).blessed for n in range(5))
    assert sum(equal_retrains(draw, 10)) <= 1


def test_small_losses_do_not_add_up(draw):
    assert creep(draw, retrains=15) <= 2.5


def test_mistakes_are_told_from_swapped_and_random_labels(draw):
    """At 300 rows. Random labels on 100 are sometimes let in, as docs/gate.md says."""
    wrong = [case for n in range(5) for case, happened in spans(draw, n, 300).items() if happened]
    assert wrong == []
