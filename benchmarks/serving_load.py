"""A closed-loop load generator: each client sends its next request when the last is answered."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import cycle

import aiohttp
import grpc
import numpy as np

from reviewflow.features import DEFAULT_MODEL_NAME, TEXT
from reviewflow.serving import protos, tensors

Send = Callable[[], Awaitable[object]]
_TIMEOUT_SECONDS = 30
_JSON = {"Content-Type": "application/json"}


@dataclass(frozen=True)
class Load:
    per_second: float
    median_ms: float
    p99_ms: float
    answered: int
    failed: int


def in_batches(texts: Sequence[str], size: int) -> list[Sequence[str]]:
    return [texts[start : start + size] for start in range(0, len(texts) - size + 1, size)]


@asynccontextmanager
async def over_grpc(address: str, texts: Sequence[str], size: int = 1) -> AsyncIterator[Send]:
    """Requests are built beforehand, since the generator shares its cores with the server."""
    serialized = []
    for batch in in_batches(texts, size):
        request = protos.PredictRequest(model_spec={"name": DEFAULT_MODEL_NAME})
        tensors.fill_proto(request.inputs[TEXT], tensors.strings(t.encode() for t in batch))
        serialized.append(request.SerializeToString())
    requests = cycle(serialized)
    async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        predict = channel.unary_unary(f"/{protos.PREDICTION_SERVICE}/Predict")
        yield lambda: predict(next(requests), timeout=_TIMEOUT_SECONDS)


@asynccontextmanager
async def over_rest(address: str, texts: Sequence[str]) -> AsyncIterator[Send]:
    bodies = cycle([json.dumps({"instances": [text]}).encode() for text in texts])
    url = f"http://{address}/v1/models/{DEFAULT_MODEL_NAME}:predict"
    timeout = aiohttp.ClientTimeout(_TIMEOUT_SECONDS)
    async with aiohttp.ClientSession(raise_for_status=True, timeout=timeout) as session:

        async def send() -> bytes:
            async with session.post(url, data=next(bodies), headers=_JSON) as response:
                return await response.read()

        yield send


async def load_during(send: Send, clients: int, work: Awaitable[object]) -> Load:
    task = asyncio.ensure_future(work)
    latencies: list[float] = []
    failed = 0

    async def client() -> None:
        nonlocal failed
        while not task.done():
            sent = time.perf_counter()
            try:
                await send()
            except (grpc.RpcError, aiohttp.ClientError):
                failed += 1
            else:
                latencies.append(time.perf_counter() - sent)

    started = time.perf_counter()
    await asyncio.gather(task, *(client() for _ in range(clients)))
    per_second = len(latencies) / (time.perf_counter() - started)
    median, p99 = 1000 * np.percentile(latencies, [50, 99])
    return Load(per_second, median, p99, len(latencies), failed)


async def load_for(send: Send, clients: int, seconds: float) -> Load:
    """After a warm-up that is not counted. A failed request spoils the measurement."""
    await send()
    await load_during(send, clients, asyncio.sleep(seconds / 5))
    load = await load_during(send, clients, asyncio.sleep(seconds))
    if load.failed:
        raise RuntimeError(f"{load.failed} requests failed.")
    return load
