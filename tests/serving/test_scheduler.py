"""Batching, with a stand-in graph that records its batches and can be held mid-run."""

import asyncio
import math
import threading
import time

import numpy as np
import pytest
from grpc import StatusCode
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.server.batching.policy import BatchPolicy
from reviewflow.serving.server.batching.scheduler import Scheduler
from reviewflow.serving.settings import ServerSettings


class Doubler:
    def __init__(self):
        self.batches, self.gate, self.cancelled = [], threading.Event(), False
        self.threads = set()

    def run(self, feeds, fetches, timeout_seconds=None):
        self.batches.append(feeds["x"].tolist())
        self.threads.add(threading.current_thread())
        assert self.gate.wait(60)
        if (feeds["x"] < 0).any():
            raise invalid("negative")
        return [feeds["x"] * 2 if fetches == ("y",) else feeds["x"].sum()]

    def cancel(self):
        self.cancelled = True


class Rig:
    def __init__(self, policy, **flags):
        self.graph = Doubler()
        self.scheduler = Scheduler(self.graph, policy, ServerSettings(**flags))

    async def send(self, values, deadline=math.inf, fetch="y"):
        run = self.scheduler.run({"x": np.array(values)}, (fetch,), deadline)
        task = asyncio.ensure_future(run)
        await asyncio.sleep(0)
        return task

    async def hold(self):
        """Occupy the graph."""
        self.first = await self.send([0])
        while not self.graph.batches:
            await asyncio.sleep(0.001)

    async def release(self, tasks):
        """Each task's values, or its status code."""
        self.graph.gate.set()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        return [o.code if isinstance(o, ServingError) else o["y"].tolist() for o in outcomes]


def behind_a_run(policy, requests, **flags):
    """Outcomes and batches for requests that all arrive while the graph is busy."""

    async def scenario():
        rig = Rig(policy, **flags)
        await rig.hold()
        outcomes = await rig.release([await rig.send(values) for values in requests])
        await rig.scheduler.close()
        return outcomes, rig.graph.batches[1:]

    return asyncio.run(scenario())


def policy(rows=4, **more):
    return BatchPolicy(rows=rows, threads=1, **more)


def test_an_idle_model_sets_no_timer():
    async def scenario():
        rig = Rig(BatchPolicy(rows=256))
        asyncio.get_running_loop().call_later = None
        return await rig.release([await rig.send([1])])

    assert asyncio.run(scenario()) == [[2]]


def test_only_a_small_lone_request_runs_on_the_loop():
    async def threads_used(*requests):
        rig = Rig(policy(quick_bytes=8))
        rig.graph.gate.set()
        await rig.release(
            [rig.scheduler.run({"x": np.array(r)}, ("y",), math.inf) for r in requests]
        )
        return rig.graph.threads

    loop = {threading.current_thread()}
    assert asyncio.run(threads_used([1])) == loop
    assert asyncio.run(threads_used([[1, 2]])).isdisjoint(loop)
    assert asyncio.run(threads_used([1], [2])).isdisjoint(loop)


def test_waiting_requests_share_a_batch():
    outcomes, batches = behind_a_run(policy(), [[1], [2, 3], [4], [5]])
    assert outcomes == [[2], [4, 6], [8], [10]]
    assert batches == [[1, 2, 3, 4], [5]]


def test_a_batch_timeout_gathers_requests_until_the_batch_is_full():
    async def scenario():
        rig = Rig(policy(2, wait_seconds=600))
        first = await rig.send([1])
        await asyncio.sleep(0.02)
        await rig.release([first, await rig.send([2])])
        return rig.graph.batches

    assert asyncio.run(scenario()) == [[1, 2]]


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.integers(-1, 9), min_size=1, max_size=12), max_size=8), st.integers(1, 6)
)
def test_each_request_gets_its_own_rows_or_its_own_error(requests, rows):
    outcomes, batches = behind_a_run(policy(rows), requests)
    assert outcomes == [
        StatusCode.INVALID_ARGUMENT if min(values) < 0 else [2 * v for v in values]
        for values in requests
    ]
    assert all(len(batch) <= rows for batch in batches)


def test_other_shapes_and_dtypes_get_batches_of_their_own():
    _, batches = behind_a_run(policy(), [[[1]], [[1, 2]], [[0.5]], [[3]]])
    assert batches == [[[1], [3]], [[1, 2]], [[0.5]]]


def test_padding_repeats_the_first_element_and_allowed_sizes_fill_the_batch():
    outcomes, batches = behind_a_run(policy(pad=True, allowed_sizes=(1, 3, 4)), [[[7]], [[1, 2]]])
    assert batches == [[[7, 7], [1, 2], [7, 7]]]
    assert outcomes == [[[14, 14]], [[2, 4]]]


def test_bytes_bound_a_batch():
    _, batches = behind_a_run(policy(100, size_bytes=16), [[1, 2, 3, 4]])
    assert batches == [[1, 2], [3, 4]]


def test_a_small_request_passes_a_large_one():
    async def scenario():
        rig = Rig(policy(2))
        large = await rig.send(list(range(16)))
        while not rig.graph.batches:
            await asyncio.sleep(0.001)
        await rig.release([large, await rig.send([99])])
        return rig.graph.batches[1]

    assert asyncio.run(scenario()) == [99]


def test_what_cannot_be_batched_is_refused():
    outcomes, _ = behind_a_run(policy(request_rows=4), [1, [1] * 5])
    assert outcomes == [StatusCode.INVALID_ARGUMENT] * 2

    async def without_a_batch_axis():
        rig = Rig(policy())
        return await rig.release([await rig.send([1], fetch="sum")])

    assert asyncio.run(without_a_batch_axis()) == [StatusCode.FAILED_PRECONDITION]


@pytest.mark.parametrize(
    ("chosen", "flags"),
    [
        (policy(queue_rows=2), {}),
        (policy(), {"max_pending_requests": 3}),
        (policy(), {"max_message_bytes": 6}),
        (None, {"max_pending_requests": 3, "grpc_max_threads": 1}),
    ],
)
def test_a_full_queue_answers_unavailable(chosen, flags):
    outcomes, _ = behind_a_run(chosen, [[1], [2], [3], [4]], **flags)
    assert outcomes == [[2], [4], StatusCode.UNAVAILABLE, StatusCode.UNAVAILABLE]


def test_expired_and_abandoned_requests_are_never_scored():
    async def scenario():
        rig = Rig(policy())
        await rig.hold()
        expired = await rig.send([1], deadline=time.monotonic())
        abandoned, wanted = await rig.send([2]), await rig.send([3])
        abandoned.cancel()
        await asyncio.sleep(0)
        return await rig.release([expired, wanted]), rig.graph.batches

    assert asyncio.run(scenario()) == ([StatusCode.DEADLINE_EXCEEDED, [6]], [[0], [3]])


def test_closing_waits_for_admitted_requests():
    async def scenario():
        rig = Rig(policy())
        await rig.hold()
        waiting, closing = await rig.send([1]), asyncio.ensure_future(rig.scheduler.close())
        await asyncio.sleep(0.02)
        assert not rig.graph.cancelled
        assert await rig.release([waiting]) == [[2]]
        await closing
        assert rig.graph.cancelled

    asyncio.run(scenario())
