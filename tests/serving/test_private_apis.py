"""The two private layers that serving stands on. These fail when upstream changes them."""

import asyncio
import ctypes
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from reviewflow.serving.errors import invalid
from reviewflow.serving.runtime.c_api import library_path
from reviewflow.serving.runtime.thread_limit import UNLIMITED_THREADS, limit_threads
from reviewflow.serving.server.api.grpc_calls import UnaryServer


def test_tensorflow_still_takes_a_limit_for_one_thread():
    limit = ctypes.CDLL(library_path())["_ZN10tensorflow26GetPerThreadMaxParallelismEv"]
    with ThreadPoolExecutor(1) as other:
        other.submit(limit_threads, 3).result()
        assert (other.submit(limit).result(), limit()) == (3, UNLIMITED_THREADS)


def test_grpcs_own_layer_still_brings_calls_deadlines_and_cancellation():
    async def scenario():
        calls, waiting, cancelled = [], asyncio.Event(), asyncio.Event()

        async def echo(request, call):
            calls.append((call.peer(), call.deadline))
            if request == b"refuse":
                raise invalid("refused")
            if request == b"wait":
                waiting.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    cancelled.set()
            return request

        server = grpc.server(ThreadPoolExecutor(1))
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        unary = UnaryServer(server, {"/test/Echo": echo})
        unary.start()
        async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            send = channel.unary_unary("/test/Echo")
            assert await send(b"hello", timeout=60) == b"hello"
            with pytest.raises(grpc.RpcError, match="refused"):
                await send(b"refuse")
            abandoned = send(b"wait")
            await waiting.wait()
            abandoned.cancel()
            await cancelled.wait()
        await unary.stop(0)
        return calls

    (peer, deadline), (_, none), _ = asyncio.run(asyncio.wait_for(scenario(), 60))
    assert peer.startswith("ipv4:127.0.0.1:")
    assert deadline < none == float("inf")
