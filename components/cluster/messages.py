"""What the Trainer and a worker say to each other, a line of JSON at a time.

The Trainer sends a Call to every worker. Each frees its port for TensorFlow and says `ready`. The
Trainer then sends an empty line, and the workers train until they are done or it hangs up.
"""

from typing import Literal

from pydantic import BaseModel

HEARTBEAT_SECONDS = 5
LONGEST_LINE = 65_536


class Call(BaseModel):
    order: str
    """A file with a secret name among the artifacts, so only their users can give a worker work."""
    workers: list[str]
    index: int
    code_version: str


class Word(BaseModel):
    state: Literal["ready", "working", "done", "failed", "refused"]
    """`refused` is for a fault in the data or settings, and `failed` for any other."""
    detail: str = ""
    fraction: float | None = None


def line_of(message: BaseModel) -> bytes:
    return f"{message.model_dump_json()}\n".encode()
