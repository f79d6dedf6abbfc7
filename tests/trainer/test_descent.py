"""A batch that is dealt out to cores takes the step that it would take whole."""

import ctypes
import threading
import time

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from reviewflow.models.classic import learner
from reviewflow.models.training.descent import _deal
from reviewflow.models.training.lanes import Lanes
from reviewflow.serving.runtime import CPUS
from reviewflow.serving.runtime.c_api import library_path
from tests.trainer.stages import small


@given(st.lists(st.integers(1, 50), min_size=1, max_size=40), st.integers(1, 5))
def test_parts_hold_each_row_once_and_cost_about_the_same(costs, count):
    costs = np.array(costs)
    parts = _deal(np.arange(len(costs)), count, costs)
    assert sorted(np.concatenate(parts)) == list(range(len(costs)))
    totals = [costs[part].sum() for part in parts]
    assert max(totals) - min(totals) <= costs.max()


@pytest.mark.parametrize("changes", [{}, {"model__cell": "gru"}, {"model__mask": False}])
def test_lanes_give_the_weights_of_one(transformed, monkeypatch, changes):
    # 2,600 rows leave a last batch of one, so two of three lanes get none.
    settings = small("lstm", training__batch_size=113, training__epochs=1, **changes)
    found = []
    for lanes in (1, 3):
        monkeypatch.setattr(learner, "lanes_for", lambda *_, lanes=lanes: lanes)
        found.append(transformed.fit(settings))
    np.testing.assert_allclose(found[1].log.batches, found[0].log.batches, atol=1e-3)
    for name, weight in found[0].scorer.variables.items():
        np.testing.assert_allclose(found[1].scorer.variables[name], weight, atol=2e-3, err_msg=name)


def test_lanes_that_call_other_functions_do_not_wait_for_each_other():
    compiled = tf.function(lambda value: value + 1, jit_compile=True)
    lanes = Lanes(compiled, [tf.TensorSpec([])], 2 * CPUS)
    assert not lanes._are_confined
    found = lanes.map(lambda number: (np.float32(number),), range(50))
    assert [float(value) for value in found] == list(range(1, 51))


def test_tensorflow_still_keeps_a_lane_on_one_thread_and_one_core():
    """Lanes stand on an experimental executor and a private limit. Without them they are slow."""
    limit = ctypes.CDLL(library_path())["_ZN10tensorflow26GetPerThreadMaxParallelismEv"]

    def where(_):
        time.sleep(0.01)
        return np.array([threading.get_native_id(), limit()])

    def independent_ops(value):
        return [tf.numpy_function(where, [value + step], tf.int64) for step in range(4)]

    (found,) = Lanes(independent_ops, [tf.TensorSpec([])], 1).map(lambda n: (np.float32(n),), [0])
    threads, limits = np.transpose(found)
    assert (len(set(threads)), set(limits)) == (1, {1})
