"""One loaded version of a model, and a request made ready for it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from reviewflow.features import COLUMNS_SIGNATURE, PREDICT_SIGNATURE, TEXT
from reviewflow.model_card import ModelCard
from reviewflow.serving import tensors
from reviewflow.serving.predictions import VERSION
from reviewflow.serving.protos import Message
from reviewflow.serving.runtime.interface import Runtime
from reviewflow.serving.settings import ServerSettings

Response = TypeVar("Response")

CLASSIFY_METHOD = "tensorflow/serving/classify"
REGRESS_METHOD = "tensorflow/serving/regress"
PREDICT_METHOD = "tensorflow/serving/predict"
ROW_VERSIONS = "canary versions"
"""Among the values that a request is answered from, while a canary has a share: each row's."""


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
    tables: frozenset[str]
    """Those that have several values for each row."""
    input_types: dict[str, int]
    input_shapes: dict[str, list[int]]
    """Of the inputs whose rank is declared. -1 is any size."""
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
            frozenset(i.name for i in proto.outputs.values() if len(i.tensor_shape.dim) != 1),
            {alias: info.dtype for alias, info in proto.inputs.items()},
            {
                alias: tensors.shape_of(info)
                for alias, info in proto.inputs.items()
                if not info.tensor_shape.unknown_rank
            },
            {alias: tensors.from_proto(value) for alias, value in proto.defaults.items()},
        )

    def by_alias(self, fetched: tensors.Tensors) -> tensors.Tensors:
        named = {alias: fetched[tensor] for alias, tensor in self.outputs.items()}
        if ROW_VERSIONS in fetched:
            named[VERSION] = fetched[ROW_VERSIONS]
        return named


@dataclass(frozen=True, eq=False)
class Servable:
    name: str
    version: int
    export: Path
    card: ModelCard | None
    """Present if reviewflow exported it."""
    text_columns: list[str]
    runtime: Runtime
    signatures: dict[str, Signature]
    settings: ServerSettings

    @property
    def max_request_bytes(self) -> int:
        return self.settings.request_limit(ours=self.card is not None)[0]

    def signature_for(self, name: str, inputs: Collection[str]) -> str:
        """Unless one is named, the default; or `columns`, for a request that names any of them."""
        joined = self.signatures.get(COLUMNS_SIGNATURE) if self.card and not name else None
        whole = len(inputs) == 1 and TEXT in inputs
        if joined and not whole and any(column in inputs for column in joined.inputs):
            return COLUMNS_SIGNATURE
        return name or PREDICT_SIGNATURE

    def version_of(self, values: tensors.Tensors | None) -> int | None:
        """The version that gave these values. None if a canary gave only some."""
        if not values or ROW_VERSIONS not in values or not len(versions := values[ROW_VERSIONS]):
            return self.version
        return int(versions[0]) if (versions == versions[0]).all() else None

    def describe(
        self, spec: Message, signature: str = "", values: tensors.Tensors | None = None
    ) -> None:
        """Fill a response's `ModelSpec`."""
        spec.name = self.name
        if (version := self.version_of(values)) is not None:
            spec.version.value = version
        spec.signature_name = signature


@dataclass(slots=True)
class Inference(Generic[Response]):
    """A checked request, ready to run: what to feed and fetch, and how to answer from that."""

    signatures: Sequence[Signature]
    feeds: tensors.Tensors
    fetches: tuple[str, ...]
    finish: Callable[[tensors.Tensors], Response]
    exchange: Callable[[tensors.Tensors], bytes]
    """After `finish`: the request and the response, for a log."""

    @property
    def size(self) -> int:
        return sum(array.size for array in self.feeds.values())

    def misfit(self) -> str | None:
        """Names an input whose shape is not the one that its signature declares."""
        signature = self.signatures[0]
        for alias, wanted in signature.input_shapes.items():
            sent = self.feeds[signature.inputs[alias]].shape
            fits = all(size in (-1, given) for size, given in zip(wanted, sent, strict=False))
            if len(sent) != len(wanted) or not fits:
                return (
                    f"Input {alias} has the shape {list(sent)}, and signature {signature.name} "
                    f"wants {wanted}, where -1 is any size."
                )
        return None
