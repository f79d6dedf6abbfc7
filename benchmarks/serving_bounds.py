"""What heavy requests do to a server: a one-text request's wait, the memory, and the stop.

python -m benchmarks.serving_bounds VERSION_FOLDER REVIEWS.csv.gz

Each case has a fresh server with the default limits. Two copies of a heavy request go over REST
while another process sends one short text after another, and then the server gets SIGTERM.
"""

import argparse
import http.client
import json
import re
import time
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.serving import SERVE, Server, read_pairs, started
from reviewflow.features import DEFAULT_MODEL_NAME

_SHORT = json.dumps({"instances": ["A fine film, and well acted."]}).encode()
_DRAIN_SECONDS = 2


def cases(reviews: list[str]) -> dict[str, dict[str, Any]]:
    marks, explain = "a!" * 32768, {"signature_name": "explain"}
    return {
        "`explain`, 64 texts of 64 KiB of marks": explain | {"inputs": [marks] * 64},
        "`explain`, 56 of them": explain | {"inputs": [marks] * 56},
        "`explain`, 200 reviews": explain | {"inputs": reviews[:200]},
        "1,300 short texts": {"instances": ["a fine film"] * 1300},
        "10,000 short texts": {"instances": ["a fine film"] * 10_000},
        "1,300 reviews": {"instances": reviews[:1300]},
        "10,000 reviews": {"instances": reviews[:10_000]},
        "900 texts of 16 KiB of marks": {"instances": [marks[:16384]] * 900},
        "15 MB of empty lists": {"instances": [[]] * 3_750_000},
    }


def post(address: str, body: bytes) -> tuple[int | None, float]:
    """The HTTP status, or None if the server stopped first, and the seconds."""
    connection, sent = http.client.HTTPConnection(address), time.perf_counter()
    try:
        connection.request("POST", f"/v1/models/{DEFAULT_MODEL_NAME}:predict", body)
        with connection.getresponse() as response:
            response.read()
            return response.status, time.perf_counter() - sent
    except (OSError, http.client.HTTPException):
        return None, time.perf_counter() - sent
    finally:
        connection.close()


def megabytes(server: Server, kind: str) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{kind}:\s+(\d+)", status)[0]) / 1024


def measure(server: Server, body: bytes, seconds: float) -> str:
    post(server.rest, _SHORT)
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # forgets the peak so far
    idle, waits, until = megabytes(server, "VmRSS"), [], time.monotonic() + seconds
    with ProcessPoolExecutor(2) as pool:
        heavy = [pool.submit(post, server.rest, body) for _ in range(2)]
        while wait(heavy, 0.01).not_done and time.monotonic() < until:
            status, taken = post(server.rest, _SHORT)
            assert status == 200, status
            waits.append(taken)
        peak, stopping = megabytes(server, "VmHWM") - idle, time.perf_counter()
        server.process.terminate()
        server.process.wait()
        stopped = time.perf_counter() - stopping
        status, taken = heavy[0].result()
    answer = f"{status} in {taken:.1f} s" if status else "still running"
    return f"{answer} | {1000 * max(waits, default=0):.0f} | {peak:.0f} | {stopped:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("reviews", type=Path)
    parser.add_argument("--seconds", type=float, default=10, help="the most for each case")
    arguments = parser.parse_args()
    print("| Two requests of | Answer | Longest wait, ms | MiB above idle | SIGTERM to exit, s |")
    print("|---|---|--:|--:|--:|")
    with TemporaryDirectory() as base:
        Path(base, "1").symlink_to(arguments.export.resolve())
        flags = (f"--model_name={DEFAULT_MODEL_NAME}", f"--model_base_path={base}")
        for name, body in cases([text for text, _ in read_pairs(arguments.reviews)]).items():
            with started(*SERVE, *flags, f"--drain_seconds={_DRAIN_SECONDS}") as server:
                found = measure(server, json.dumps(body).encode(), arguments.seconds)
            print(f"| {name} | {found} |", flush=True)


if __name__ == "__main__":
    main()
