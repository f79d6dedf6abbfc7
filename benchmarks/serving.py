"""`reviewflow serve` beside a plain Python server, on real test reviews.

python -m benchmarks.serving DATA [--export VERSION_FOLDER]

DATA holds IMDB's train.csv.gz and test.csv.gz. Without --export, the default model is trained
first, without an encoder. Each server has a process of its own, and this one sends the load over
loopback.
"""

import argparse
import asyncio
import csv
import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import uvloop

import reviewflow
from benchmarks.serving_load import Load, in_batches, load_during, load_for, over_grpc, over_rest
from reviewflow.features import DEFAULT_MODEL_NAME, LABEL, PREDICT_SIGNATURE, TEXT
from reviewflow.quiet import chatter_to
from reviewflow.serving import tensors
from reviewflow.serving.client import AsyncClient
from reviewflow.serving.runtime.session import Session
from reviewflow.workspace import Workspace

CLIENTS = 32
BATCH = 256
SWAPS = 20
SERVE = ("reviewflow.cli", "serve", "--json", "--port=-1", "--rest_api_port=-1")


@dataclass(frozen=True)
class Server:
    grpc: str
    rest: str
    process: psutil.Process


@contextmanager
def started(
    *arguments: object, python: str = sys.executable, variables: dict[str, str] | None = None
) -> Iterator[Server]:
    command, environment = [python, "-m", *map(str, arguments)], os.environ | (variables or {})
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        try:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                sys.exit(f"This did not start: {' '.join(command)}")
            addresses = json.loads(line)
            yield Server(addresses.get("grpc"), addresses.get("rest"), psutil.Process(process.pid))
        finally:
            process.terminate()


def read_pairs(source: Path) -> list[tuple[str, str]]:
    with gzip.open(source, "rt", encoding="utf-8", newline="") as file:
        return [(row[TEXT], row[LABEL]) for row in csv.DictReader(file)]


def trained_export(data: Path, root: Path, *, encoder: bool) -> Path:
    training = ["run", data, "--workspace", root / "trained"]
    training += [] if encoder else ["--set", "model.pretrained=none"]
    subprocess.run(
        [sys.executable, "-m", "reviewflow.cli", *training], check=True, stdout=sys.stderr
    )
    return Workspace.open(root / "trained").export(DEFAULT_MODEL_NAME)


async def grpc_load(
    server: Server, texts: list[str], clients: int, seconds: float, size: int = 1
) -> Load:
    async with over_grpc(server.grpc, texts, size) as send:
        return await load_for(send, clients, seconds)


def bare_graph_rate(export: Path, texts: list[str], seconds: float) -> float:
    """Texts a second through a graph session alone, with TensorFlow's default threads."""
    with chatter_to(None):
        session = Session(export)
        signature = session.signatures[PREDICT_SIGNATURE]
        fetches = tuple(output.name for output in signature.outputs.values())
        feeds = [
            {signature.inputs[TEXT].name: tensors.strings(text.encode() for text in batch)}
            for batch in in_batches(texts, BATCH)
        ]
        session.run(feeds[0], fetches)
    runs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        session.run(feeds[runs % len(feeds)], fetches)
        runs += 1
    session.close()
    return runs * BATCH / elapsed


def file_rate(workspace: Workspace, source: Path) -> float:
    """Everything counts: loading the model, reading, scoring and writing."""
    start = time.perf_counter()
    scored = reviewflow.predict_file(source, workspace.root / "out.csv", workspace=workspace.root)
    return float(scored.rows / (time.perf_counter() - start))


def publish(export: Path, base: Path, version: int) -> None:
    shutil.copytree(export, base / ".staging")
    (base / ".staging").rename(base / str(version))


async def swap(export: Path, base: Path, address: str) -> None:
    """Pushes, every second one taken back by deleting it, each awaited until it alone serves."""
    async with AsyncClient(address) as client:
        live = [1]
        for step in range(SWAPS):
            if step % 4 == 3:
                await asyncio.to_thread(shutil.rmtree, base / str(live.pop()))
            else:
                live.append(step + 2)
                await asyncio.to_thread(publish, export, base, live[-1])
            async with asyncio.timeout(120):
                while [(s.version, s.state) for s in await client.status() if s.state != "END"] != [
                    (live[-1], "AVAILABLE")
                ]:
                    await asyncio.sleep(0.05)


async def measure(export: Path, source: Path, root: Path, seconds: float) -> list[tuple[str, ...]]:
    texts = random.Random(0).sample([text for text, _ in read_pairs(source)], 8 * BATCH)
    (root / "texts.json").write_text(json.dumps(texts), encoding="utf-8")
    with started("benchmarks.serving_baseline", root / "keras/1", root / "texts.json") as server:
        plain_many = await grpc_load(server, texts, CLIENTS, seconds)
        plain_one = await grpc_load(server, texts, 1, seconds)
    flags = (f"--model_name={DEFAULT_MODEL_NAME}", f"--model_base_path={root / 'keras'}")
    with started(*SERVE, *flags, "--enable_batching") as server:
        keras = (await grpc_load(server, texts, CLIENTS, seconds)).per_second

    workspace = Workspace.create(root / "workspace")
    base = workspace.serving / DEFAULT_MODEL_NAME
    publish(export, base, 1)
    bare, in_file = bare_graph_rate(export, texts, seconds), file_rate(workspace, source)
    quick_polls = "--file_system_poll_wait_seconds=0.1"
    with started(*SERVE, f"--workspace={workspace.root}", quick_polls) as server:
        one = await grpc_load(server, texts, 1, seconds)
        many = await grpc_load(server, texts, CLIENTS, seconds)
        async with over_rest(server.rest, texts) as send:
            rest = (await load_for(send, CLIENTS, seconds)).per_second
        before = server.process.memory_info().rss / 2**20
        async with over_grpc(server.grpc, texts) as send:
            swapped = await load_during(send, CLIENTS, swap(export, base, server.grpc))
        after = server.process.memory_info().rss / 2**20
        batched = BATCH * (await grpc_load(server, texts, 1, seconds, BATCH)).per_second

    def row(name: str, ours: float, other: float, of: str, target: str) -> tuple[str, ...]:
        digits = 2 if ours < 100 else 0
        return (
            name,
            f"{ours:,.{digits}f}",
            f"{other:,.{digits}f} ({of})",
            f"{ours / other:.2f}",
            target,
        )

    plain = "plain server"
    return [
        row(
            f"Requests/s, {CLIENTS} clients",
            many.per_second,
            plain_many.per_second,
            plain,
            "12 or more",
        ),
        row("Their median ms", many.median_ms, plain_many.median_ms, plain, ""),
        row("Their p99 ms", many.p99_ms, plain_many.p99_ms, plain, ""),
        row(
            "Requests/s, Keras export with batching",
            keras,
            plain_many.per_second,
            plain,
            "5 or more",
        ),
        row("Median ms, one client", one.median_ms, plain_one.median_ms, plain, "0.25 or less"),
        row("Its p99 ms", one.p99_ms, plain_one.p99_ms, plain, ""),
        row(f"Texts/s, gRPC batches of {BATCH}", batched, bare, "bare graph", "0.8 or more"),
        row("Texts/s, file scoring", in_file, bare, "bare graph", "0.8 or more"),
        row(
            f"Requests/s over REST, {CLIENTS} clients", rest, many.per_second, "gRPC", "0.7 or more"
        ),
        row(f"MiB after {SWAPS} pushes and rollbacks", after, before, "before", "1.1 or less"),
        (
            "Requests failed meanwhile",
            str(swapped.failed),
            f"{swapped.answered:,} answered",
            "",
            "0",
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--export", type=Path, help="a pushed version of the default model")
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        root, training = Path(folder), arguments.data / "train.csv.gz"
        export = arguments.export or trained_export(training, root, encoder=False)
        rows = uvloop.run(measure(export, arguments.data / "test.csv.gz", root, arguments.seconds))
    print(f"| On {os.cpu_count()} cores | reviewflow | Against | Ratio | Target |")
    print("|---|--:|--:|--:|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
