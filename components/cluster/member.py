"""The process in which a worker trains, under MultiWorkerMirroredStrategy."""

import json
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack

from reviewflow.components.cluster.messages import Call, Word, line_of
from reviewflow.digests import require_code_version
from reviewflow.errors import InputError, ReviewflowError
from reviewflow.gpu import share_gpu_memory
from reviewflow.lifeline import end_with_parent
from reviewflow.storage import locate, on_disk


def _train(call: Call, report: Callable[[str, float], None]) -> None:
    require_code_version(call.code_version)
    share_gpu_memory()
    import tensorflow as tf

    from reviewflow.models.order import Order
    from reviewflow.models.training.replicas import Replicas

    if not (file := locate(call.order)).exists():
        raise ReviewflowError(
            f"it can't see {file.parent}. Every worker needs the artifacts at the same URL or path."
        )
    order = Order.model_validate_json(file.read_bytes())
    task = {"type": "worker", "index": call.index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": call.workers}, "task": task})
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    with ExitStack() as stack:
        if vectors := order.recipe.model.vectors:
            folder = stack.enter_context(on_disk(locate(order.uris["vectors"])))
            recipe = order.recipe.changed({"model.vectors": folder / vectors.name})
            order = order.model_copy(update={"recipe": recipe})
        order.carry_out(Replicas(strategy, call.index, len(call.workers)), report)


def main(call: str) -> None:
    end_with_parent()
    # Whatever else prints must not get among the messages.
    messages = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(word: Word) -> None:
        os.write(messages, line_of(word))

    try:
        _train(
            Call.model_validate_json(call),
            lambda detail, fraction: say(Word(state="working", detail=detail, fraction=fraction)),
        )
    except ReviewflowError as error:
        say(Word(state="refused" if isinstance(error, InputError) else "failed", detail=str(error)))
    except Exception as error:
        traceback.print_exc()
        say(Word(state="failed", detail=f"{type(error).__name__}: {str(error).strip()[:500]}"))
    else:
        say(Word(state="done"))
    # TensorFlow takes a worker that leaves for a failed one, so all stay until they are ended.
    threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1])
