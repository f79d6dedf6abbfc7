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
from reviewflow.serving.server.batching.queues import Queues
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

    async def send(self, values, deadline=math.inf, fetch="y", costs=None):
        run = self.scheduler.run({"x": np.array(values)}, (fetch,), deadline, costs)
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


def test_not_even_a_lone_request_runs_on_the_loop():
    async def scenario():
        rig = Rig(policy())
        await rig.release([await rig.send([1], costs=[0.001])])
        return rig.graph.threads

    assert threading.current_thread() not in asyncio.run(scenario())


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


def test_cost_bounds_a_batch_and_cuts_a_request():
    async def scenario():
        rig = Rig(policy(100))
        await rig.hold()
        lone = [await rig.send([value], costs=[0.4]) for value in (1, 2, 3)]
        large = await rig.send([4, 5, 6, 7], costs=[3, 0.5, 0.5, 0.5])
        return await rig.release([*lone, large]), rig.graph.batches[1:]

    outcomes, batches = asyncio.run(scenario())
    assert outcomes == [[2], [4], [6], [8, 10, 12, 14]]
    assert batches == [[1, 2], [3], [4], [5, 6], [7]]


def test_a_short_text_does_not_wait_for_heavy_work_nor_share_its_queue():
    async def scenario():
        graph = Doubler()
        queues = Queues(graph, policy(), ServerSettings(max_pending_requests=1))
        tasks = []
        for value, costs in ((1, [5]), (2, [0.1])):
            run = queues.choose(costs).run({"x": np.array([value])}, ("y",), math.inf, costs)
            tasks.append(asyncio.ensure_future(run))
        async with asyncio.timeout(60):
            while len(graph.batches) < 2:  # both have begun, and neither can end
                await asyncio.sleep(0.001)
        graph.gate.set()
        return [result["y"].tolist() for result in await asyncio.gather(*tasks)]

    assert asyncio.run(scenario()) == [[2], [4]]


def test_the_rest_of_an_abandoned_request_is_never_scored():
    async def scenario():
        rig = Rig(policy())
        large = await rig.send([1, 2, 3], costs=[1, 1, 1])
        while not rig.graph.batches:
            await asyncio.sleep(0.001)
        large.cancel()
        await rig.release([await rig.send([9])])
        return rig.graph.batches

    assert asyncio.run(scenario()) == [[1], [9]]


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


def test_closing_waits_for_the_requests_that_hold_a_version():
    async def scenario():
        graph = Doubler()
        queues = Queues(graph, policy(), ServerSettings())
        with queues:
            closing = asyncio.ensure_future(queues.close())
            await asyncio.sleep(0.02)
            assert not graph.cancelled
        await closing
        assert graph.cancelled

    asyncio.run(scenario())
