"""A version folder, turned into a warmed-up model and back into free memory."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from grpc import StatusCode

from reviewflow.errors import ReviewflowError
from reviewflow.memory import return_free_memory
from reviewflow.model_card import ModelCard
from reviewflow.serving.columns import trained_columns
from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.runtime.interface import Runtime
from reviewflow.serving.runtime.session import Session, SessionOptions
from reviewflow.serving.server.batching.policy import BatchPolicies, BatchPolicy
from reviewflow.serving.server.batching.queues import Queues
from reviewflow.serving.server.inference.examples import (
    prepare_classify,
    prepare_multi_inference,
    prepare_regress,
)
from reviewflow.serving.server.inference.predict import prepare_predict
from reviewflow.serving.server.inference.servable import Servable, Signature
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.warmup import read_warmup

_LITE_FILE = "model.tflite"
_PREPARERS = {
    "predict_log": prepare_predict,
    "classify_log": prepare_classify,
    "regress_log": prepare_regress,
    "multi_inference_log": prepare_multi_inference,
}


@dataclass(frozen=True)
class Loaded:
    model: Servable
    queues: Queues

    async def unload(self) -> None:
        """Waits for the requests that hold this version."""
        await self.queues.close()
        await asyncio.to_thread(_free, self.model.runtime)


class Loader:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self._policies = BatchPolicies(settings)

    async def load(self, name: str, version: int, export: Path) -> Loaded:
        """Raises ServingError, whatever is wrong with the folder."""
        try:
            model, policy = await asyncio.to_thread(self._load, name, version, export)
        except ServingError:
            raise
        except ReviewflowError as error:
            raise invalid(str(error)) from None
        except Exception as error:
            raise ServingError(StatusCode.UNKNOWN, f"{type(error).__name__}: {error}") from None
        return Loaded(model, Queues(model.runtime, policy, self.settings))

    def _load(self, name: str, version: int, export: Path) -> tuple[Servable, BatchPolicy | None]:
        card = ModelCard.read(export)
        policy = self._policies.choose(export, ours=card is not None)
        runtime = self._runtime(export, ours=card is not None)
        try:
            signatures = {key: Signature.of(key, s) for key, s in runtime.signatures.items()}
            columns = trained_columns(export, card) if card else []
            model = Servable(
                name, version, export, card, columns, runtime, signatures, self.settings
            )
            if self.settings.enable_model_warmup:
                _warm_up(model)
        except BaseException:
            _free(runtime)
            raise
        return_free_memory()
        return model, policy

    def _runtime(self, export: Path, *, ours: bool) -> Runtime:
        settings = self.settings
        if settings.prefer_tflite_model and (export / _LITE_FILE).is_file():
            from reviewflow.serving.runtime.lite import LiteSession

            return LiteSession(export / _LITE_FILE)
        both = settings.tensorflow_session_parallelism
        intra_op_threads = settings.tensorflow_intra_op_parallelism or both
        inter_op_threads = settings.tensorflow_inter_op_parallelism or both
        options = SessionOptions(
            tags=tuple(settings.saved_model_tags.split(",")),
            intra_op_threads=intra_op_threads,
            inter_op_threads=inter_op_threads,
            inline=ours and not (intra_op_threads or inter_op_threads),
        )
        return Session(export, options)


def _warm_up(model: Servable) -> None:
    for log in read_warmup(model.export):
        kind = log.WhichOneof("log_type")
        if kind is None:
            continue
        if kind not in _PREPARERS:
            raise ServingError(StatusCode.UNIMPLEMENTED, f"Unsupported log_type for warmup: {kind}")
        for _ in range(model.settings.num_request_iterations_for_warmup or 1):
            inference = _PREPARERS[kind](model, getattr(log, kind).request)
            values = model.runtime.run(inference.feeds, inference.fetches)
            inference.finish(dict(zip(inference.fetches, values, strict=True)))


def _free(runtime: Runtime) -> None:
    runtime.close()
    return_free_memory()
