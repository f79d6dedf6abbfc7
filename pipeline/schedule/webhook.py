"""Posts a job's outcome. Nothing that the receiver does can hold up or end the scheduler."""

import threading
from queue import Empty, SimpleQueue
from typing import Any

import requests

TIMEOUT_SECONDS = 10.0


def post(url: str, body: dict[str, Any], timeout_seconds: float = TIMEOUT_SECONDS) -> str | None:
    """None if it was delivered, and otherwise why not, in words that hold no part of the URL."""
    faults: SimpleQueue[str | None] = SimpleQueue()

    def send() -> None:
        try:
            # A redirect would turn the POST into a GET. Streamed, the answer is never read.
            with requests.post(
                url, json=body, timeout=2 * timeout_seconds, allow_redirects=False, stream=True
            ) as response:
                status = response.status_code
            faults.put(None if 200 <= status < 300 else f"it answered {status}")
        except Exception as error:
            faults.put(type(error).__name__)

    # The timeout of `requests` is for each read, so a trickle of bytes would outlast it.
    threading.Thread(target=send, daemon=True).start()
    try:
        return faults.get(timeout=timeout_seconds)
    except Empty:
        return f"no answer in {timeout_seconds:g} seconds"
