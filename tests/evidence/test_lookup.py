import gc
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from reviewflow.models.evidence.lookup import GramIndex


def test_an_index_collected_during_a_trace_is_freed_and_stays_out_of_that_graph():
    held = [GramIndex(SimpleNamespace(order=1, spelling=False), np.array([3, 5]))]
    handle = held[0]._table.resource_handle

    @tf.function(autograph=False)
    def unrelated():
        held.clear()
        gc.collect()
        return tf.constant(1)

    assert unrelated.get_concrete_function().captured_inputs == []
    with pytest.raises(tf.errors.NotFoundError):
        tf.raw_ops.LookupTableSizeV2(table_handle=handle)
