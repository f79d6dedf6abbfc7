"""`reviewflow serve` beside a classifier behind FastAPI, over REST, on texts of a test file.

python -m benchmarks.serving_rivals TRAIN TEST --peers tfidf          # a model without an encoder
python -m benchmarks.serving_rivals TRAIN TEST --peers torch onnx     # the default model

The files are gzipped CSV with `text` and `label`. The peers need the `bench` extra, here or in the
environment of --peer-python.
"""

import argparse
import asyncio
import json
import os
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.serving import CLIENTS, SERVE, Server, publish, read_pairs, started, trained_export
from benchmarks.serving_load import Load, load_for, over_rest
from reviewflow.features import DEFAULT_MODEL_NAME

PEERS = {
    "tfidf": "TF-IDF and an SVM",
    "torch": "sentence-transformers and logistic regression",
    "onnx": "The same on ONNX Runtime",
}


async def load(server: Server, texts: list[str], clients: int, seconds: float) -> Load:
    async with over_rest(server.rest, texts) as send:
        return await load_for(send, clients, seconds)


async def peer_load(
    arguments: argparse.Namespace, kind: str, root: Path, texts: list[str], clients: int
) -> Load:
    """An encoder gets the threads that suit the load: one for many clients, and all for one."""
    folder = root / f"{kind}-{clients}"
    threads = {"PEER_THREADS": str(os.cpu_count() if clients == 1 else 1)}
    command = ("benchmarks.serving_peers", kind, root / "training.json", folder)
    with started(*command, python=arguments.peer_python, variables=threads) as server:
        async with asyncio.timeout(600):
            while len(list(folder.glob("ready-*"))) < 2:
                await asyncio.sleep(0.2)
        await asyncio.sleep(1)
        return await load(server, texts, clients, arguments.seconds)


async def measure(arguments: argparse.Namespace, export: Path, root: Path) -> None:
    training, texts = read_pairs(arguments.train), [t for t, _ in read_pairs(arguments.test)]
    for rows in (training, texts):
        random.Random(0).shuffle(rows)
    (root / "training.json").write_text(json.dumps(training), encoding="utf-8")
    publish(export, root / "ours", 1)
    flags = (f"--model_name={DEFAULT_MODEL_NAME}", f"--model_base_path={root / 'ours'}")
    with started(*SERVE, *flags) as server:
        ours = [await load(server, texts, n, arguments.seconds) for n in (CLIENTS, 1)]
    print(
        f"| On {os.cpu_count()} cores | Requests/s, {CLIENTS} clients | Their median and p99, ms "
        "| One client's median and p99, ms | Our requests to theirs | Our median alone to theirs |"
    )
    print("|---|--:|--:|--:|--:|--:|")

    def show(name: str, many: Load, one: Load) -> None:
        print(
            f"| {name} | {many.per_second:,.0f} | {many.median_ms:.1f}, {many.p99_ms:.1f} "
            f"| {one.median_ms:.2f}, {one.p99_ms:.2f} | {ours[0].per_second / many.per_second:.2f} "
            f"| {ours[1].median_ms / one.median_ms:.2f} |",
            flush=True,
        )

    show("reviewflow", *ours)
    for kind in arguments.peers:
        show(PEERS[kind], *[await peer_load(arguments, kind, root, texts, n) for n in (CLIENTS, 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--peers", nargs="+", choices=PEERS, required=True)
    parser.add_argument("--export", type=Path, help="a version trained on TRAIN; else one is")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--seconds", type=float, default=10, help="for each measurement")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        encoder = arguments.peers != ["tfidf"]
        export = arguments.export or trained_export(arguments.train, Path(folder), encoder=encoder)
        uvloop.run(measure(arguments, export, Path(folder)))


if __name__ == "__main__":
    main()
