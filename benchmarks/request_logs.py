"""What logging costs a server, and what a million logged requests cost `monitor`.

python -m benchmarks.request_logs WORKSPACE TEXTS.csv.gz [--only serve|monitor]

Both use a copy of the workspace, and requests of one text each. A model without an encoder shows
logging at its dearest. Servers with and without it take turns under the same load.
"""

import argparse
import asyncio
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

import reviewflow
from benchmarks.drift import answered, sample_of
from benchmarks.serving import CLIENTS, SERVE, Server, started
from benchmarks.serving_load import load_during, load_for, over_grpc, over_rest
from reviewflow import tfrecord
from reviewflow.features import DEFAULT_MODEL_NAME, PREDICT_SIGNATURE, TEXT
from reviewflow.serving import protos, tensors
from reviewflow.serving.server.inference import exchange
from reviewflow.serving.traffic.log_files import Bounds, LogFiles
from reviewflow.workspace import Workspace

_DAYS = 29


async def _turn(
    server: Server, rest: bool, texts: list[str], seconds: float
) -> tuple[float, float]:
    """Requests a second, and the server's microseconds of CPU for each."""
    async with over_rest(server.rest, texts) if rest else over_grpc(server.grpc, texts) as send:
        await load_for(send, CLIENTS, seconds / 10)
        before = sum(server.process.cpu_times()[:2])
        load = await load_during(send, CLIENTS, asyncio.sleep(seconds))
        assert not load.failed
        return load.per_second, 1e6 * (sum(server.process.cpu_times()[:2]) - before) / load.answered


async def serving_cost(workspace: Workspace, texts: list[str], seconds: float, turns: int) -> None:
    flags = (*SERVE, f"--workspace={workspace.root}")
    print("| | Requests/s | Logging | Median ratio | CPU µs a request | Logging |")
    print("|---|--:|--:|--:|--:|--:|")
    with started(*flags) as plain, started(*flags, "--log-requests") as logging:
        for rest in (False, True):
            pairs = []
            for turn in range(turns):
                order = 1 if turn % 2 else -1
                both = [await _turn(one, rest, texts, seconds) for one in (plain, logging)[::order]]
                pairs.append(both[::order])
            ratio = statistics.median(on[0] / off[0] for off, on in pairs)
            rates, costs = (
                " | ".join(
                    f"{statistics.median(p[side][at] for p in pairs):,.0f}" for side in (0, 1)
                )
                for at in (0, 1)
            )
            print(f"| {'REST' if rest else 'gRPC'} | {rates} | {ratio:.3f} | {costs} |", flush=True)
    logs = reviewflow.status(workspace=workspace.root).request_logs
    print(f"Logged {logs.size_bytes / 1e6:,.0f} MB, and dropped {logs.dropped:,} requests.\n")


def write_logs(workspace: Workspace, texts: list[str], requests: int) -> None:
    """The model's real answers, over and over, spread across a month."""
    name, export = DEFAULT_MODEL_NAME, workspace.export(DEFAULT_MODEL_NAME)
    version, files = int(export.name), LogFiles.in_workspace(workspace, name)
    files.prepare(Bounds(max_bytes=1 << 40, max_days=30))
    files.erase()
    exchanges = [
        exchange.of_tensors(
            name, version, PREDICT_SIGNATURE, {TEXT: tensors.strings([s.text.encode()])}, s.outputs
        )
        for s in answered(export, texts)
    ]
    random.Random(0).shuffle(exchanges)
    stream, hours = cycle(exchanges), 24 * _DAYS
    for hour in range(hours):
        moment = int(time.time()) - 3600 * (hours - hour)
        about = {"timestamp_secs": moment, "model_spec": {"version": {"value": version}}}
        head = protos.PredictionLog(log_metadata=about).SerializeToString()
        count = requests // hours + (hour < requests % hours)
        records = (tfrecord.framed(head + one) for one in islice(stream, count))
        files.new_path(moment).write_bytes(b"".join(records))


def monitor_cost(workspace: Workspace) -> None:
    size = reviewflow.status(workspace=workspace.root).request_logs.size_bytes
    print(f"| On {size / 1e6:,.0f} MB of logs | Requests | Seconds | CPU-seconds | Peak MB |")
    print("|---|--:|--:|--:|--:|")
    for flags in ([], ["--by", "day"]):
        words = ["monitor", *flags, "--json", f"--workspace={workspace.root}"]
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", _MEASURED, *words], stdout=subprocess.PIPE, text=True
        ) as process:
            found, used = map(json.loads, process.stdout)
        seconds = time.perf_counter() - began
        print(
            f"| `{' '.join(words[:-2])}` | {found['rows']:,} | {seconds:.1f} | {used[0]:.1f} | "
            f"{used[1] / 1024:,.0f} |"
        )


# A child's peak memory starts from its parent's, so a small process stands between the two.
_MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "reviewflow.cli", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([used.ru_utime + used.ru_stime, used.ru_maxrss])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--only", choices=["serve", "monitor"])
    parser.add_argument("--seconds", type=float, default=3, help="for each turn")
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--requests", type=int, default=1_000_000)
    given = parser.parse_args()
    texts = sample_of(given.texts, 20_000).text.tolist()
    print(f"On {os.cpu_count()} cores.\n")
    with TemporaryDirectory() as folder:
        workspace = Workspace.open(shutil.copytree(given.workspace, Path(folder, "workspace")))
        if given.only != "monitor":
            uvloop.run(serving_cost(workspace, texts[:2048], given.seconds, given.turns))
        if given.only != "serve":
            write_logs(workspace, texts, given.requests)
            monitor_cost(workspace)


if __name__ == "__main__":
    main()
