"""One loaded version of a model, and a request made ready for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from reviewflow.model_card import ModelCard
from reviewflow.serving import tensors
from reviewflow.serving.protos import Message
from reviewflow.serving.runtime.interface import Runtime
from reviewflow.serving.settings import ServerSettings

Response = TypeVar("Response")

CLASSIFY_METHOD = "tensorflow/serving/classify"
REGRESS_METHOD = "tensorflow/serving/regress"
PREDICT_METHOD = "tensorflow/serving/predict"


@dataclass(frozen=True)
class Signature:
    """A `SignatureDef` as plain values, which are quicker to read on every request."""

    name: str
    method: str
    inputs: dict[str, str]
    """Each alias's tensor in the graph, here and below."""
    outputs: dict[str, str]
    fetches: tuple[str, ...]
    """All the output tensors."""
    input_types: dict[str, int]
    defaults: tensors.Tensors

    @classmethod
    def of(cls, name: str, proto: Message) -> "Signature":
        outputs = {alias: info.name for alias, info in sorted(proto.outputs.items())}
        return cls(
            name,
            proto.method_name,
            {alias: info.name for alias, info in sorted(proto.inputs.items())},
            outputs,
            tuple(sorted(set(outputs.values()))),
            {alias: info.dtype for alias, info in proto.inputs.items()},
            {alias: tensors.from_proto(value) for alias, value in proto.defaults.items()},
        )

    def by_alias(self, fetched: tensors.Tensors) -> tensors.Tensors:
        return {alias: fetched[tensor] for alias, tensor in self.outputs.items()}


@dataclass(frozen=True, eq=False)
class Servable:
    name: str
    version: int
    export: Path
    card: ModelCard | None
    """Present if reviewflow exported it."""
    runtime: Runtime
    signatures: dict[str, Signature]
    settings: ServerSettings

    def describe(self, spec: Message, signature: str = "") -> None:
        """Fill a response's `ModelSpec`."""
        spec.name = self.name
        spec.version.value = self.version
        spec.signature_name = signature


@dataclass(slots=True)
class Inference(Generic[Response]):
    """A checked request, ready to run: what to feed and fetch, and how to answer from that."""

    signatures: Sequence[Signature]
    feeds: tensors.Tensors
    fetches: tuple[str, ...]
    finish: Callable[[tensors.Tensors], Response]
