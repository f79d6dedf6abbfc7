"""The process in which each machine trains, under MultiWorkerMirroredStrategy.

TensorFlow can join a cluster only at the start of a process, and never leave it. The chief's is
given the order on standard input, and passes it to the others.
"""

import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from reviewflow.components.cluster.place import Place
from reviewflow.digests import code_version, require_code_version
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.gpu import share_gpu_memory
from reviewflow.lifeline import end_with_parent
from reviewflow.storage import locate, on_disk

if TYPE_CHECKING:
    from reviewflow.models.order import Order
    from reviewflow.models.training.replicas import Replicas

# A fault in the data strikes all at once. Leaving at once, one would hide it from the others.
_PARTING_SECONDS = 3


class News(BaseModel):
    """What this process tells its parent, a line at a time."""

    state: Literal["working", "done", "failed", "refused"]
    """`refused` is for a fault in the data or settings, and `failed` for any other."""
    detail: str = ""
    fraction: float = 0.0


def _train(place: Place, own_order: str, tell: Callable[[News], None]) -> None:
    share_gpu_memory()
    import tensorflow as tf

    from reviewflow.models.training.replicas import Replicas

    def report(detail: str, fraction: float) -> None:
        tell(News(state="working", detail=detail, fraction=fraction))

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    replicas = Replicas(strategy, place.number, len(place.addresses))
    report(f"{replicas.workers} machines have joined", 0.0)
    order = _agreed_order(place, replicas, own_order)
    with ExitStack() as stack:
        if vectors := order.recipe.model.vectors:
            folder = stack.enter_context(on_disk(locate(order.uris["vectors"])))
            recipe = order.recipe.changed({"model.vectors": folder / vectors.name})
            order = order.model_copy(update={"recipe": recipe})
        order.carry_out(replicas, report)
    tell(News(state="done"))
    # TensorFlow takes one that leaves for a failed one, so all stay until the chief has exported.
    with suppress(tf.errors.OpError):
        _from_each(replicas, "")


def _agreed_order(place: Place, replicas: "Replicas", own_order: str) -> "Order":
    """The chief's order. If one machine can't carry it out, all raise its reason."""
    from reviewflow.models.order import Order

    version, _, text = _from_each(replicas, f"{code_version()} {own_order}")[0].partition(" ")
    fault = ""
    try:
        require_code_version(version)
        order = Order.model_validate_json(text)
        if not (examples := locate(order.uris["examples"])).is_dir():
            fault = f"It can't see {examples}. All need the artifacts at the same URL or path."
    except ReviewflowError as error:
        fault = str(error)
    for address, said in zip(place.addresses, _from_each(replicas, fault), strict=True):
        if said:
            raise ReviewflowError(f"{address} can't train. {said}")
    return order


def _from_each(replicas: "Replicas", own: str) -> list[str]:
    """Every machine's text, as a row of bytes from each."""
    import numpy as np

    rows, data = np.arange(replicas.workers)[:, None], own.encode()
    width = int(replicas.scored(lambda _: len(data), list(rows), 1).max()) + 1
    found = replicas.scored(lambda _: list(data.ljust(width, b"\0")), list(rows), width)
    return [row.astype(np.uint8).tobytes().rstrip(b"\0").decode() for row in found]


def main() -> None:
    own_order = sys.stdin.buffer.readline().decode().strip()
    end_with_parent()
    # Whatever else prints must not get among the news.
    channel = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def tell(news: News) -> None:
        os.write(channel, f"{news.model_dump_json()}\n".encode())

    place = Place.from_environment()
    assert place is not None
    try:
        _train(place, own_order, tell)
        os._exit(0)
    except ReviewflowError as error:
        tell(
            News(state="refused" if isinstance(error, InputError) else "failed", detail=str(error))
        )
    except Exception as error:
        traceback.print_exc()
        tell(News(state="failed", detail=f"{type(error).__name__}: {str(error).strip()[:500]}"))
    time.sleep(_PARTING_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main()
