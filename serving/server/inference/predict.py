"""Predict: named tensors in, named tensors out."""

import math
from collections.abc import Iterable

from grpc import StatusCode

from reviewflow.features import CHOSEN
from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError, failed_precondition, invalid
from reviewflow.serving.predictions import VERSION
from reviewflow.serving.protos import Message
from reviewflow.serving.server.inference import exchange
from reviewflow.serving.server.inference.limits import require_few_texts
from reviewflow.serving.server.inference.servable import (
    CLASSIFY_METHOD,
    PREDICT_METHOD,
    REGRESS_METHOD,
    ROW_VERSIONS,
    Inference,
    Servable,
    Signature,
)
from reviewflow.serving.tensors import Tensors


def prepare_predict(model: Servable, request: Message) -> Inference[Message]:
    name = model.signature_for(request.model_spec.signature_name, request.inputs)
    signature = model.signatures.get(name)
    if signature is None:
        raise failed_precondition(f'Serving signature key "{name}" not found.')
    check_predict_method(model, signature)
    feeds = _feeds(model, signature, request.inputs)
    outputs, fetches = signature.outputs, signature.fetches
    if request.output_filter:
        outputs = _filtered(signature, request.output_filter)
        # Ours keep the outputs that the metrics read.
        unread = signature.tables - {signature.outputs.get(CHOSEN)}
        kept = set(fetches) - unread if model.card else set()
        fetches = tuple(sorted({*outputs.values(), *kept}))
    as_content = model.settings.enable_serialization_as_tensor_content
    response = protos.PredictResponse()

    def finish(values: Tensors) -> Message:
        model.describe(response.model_spec, name, values)
        written = response.outputs
        for alias, tensor in outputs.items():
            tensors.fill_proto(written[alias], values[tensor], as_content=as_content)
        if ROW_VERSIONS in values:
            tensors.fill_proto(written[VERSION], values[ROW_VERSIONS], as_content=as_content)
        return response

    def logged(_: Tensors) -> bytes:
        return exchange.of_messages(exchange.PREDICT_LOG, request, response)

    return Inference((signature,), feeds, fetches, finish, logged)


def check_predict_method(model: Servable, signature: Signature) -> None:
    known = (PREDICT_METHOD, CLASSIFY_METHOD, REGRESS_METHOD)
    if model.settings.enable_signature_method_name_check and signature.method not in known:
        raise ServingError(
            StatusCode.INTERNAL,
            f"Expected prediction signature method_name to be one of {{{', '.join(known)}}}. "
            f"Was: {signature.method}",
        )


def _feeds(model: Servable, signature: Signature, sent: Message) -> Tensors:
    if signature.inputs.keys() != set(sent):
        _check_aliases(signature, set(sent))
    feeds = {}
    for alias, tensor in signature.inputs.items():
        if (given := alias in sent) and model.card:
            require_few_texts(model, math.prod(tensors.shape_of(sent[alias])))
        try:
            feeds[tensor] = (
                tensors.from_proto(sent[alias], model.max_request_bytes)
                if given
                else signature.defaults[alias]
            )
        except ValueError as error:
            raise invalid(f"tensor parsing error: {alias}: {error}") from None
    return feeds


def _check_aliases(signature: Signature, sent: set[str]) -> None:
    expected = signature.inputs.keys()
    extra, missing = sent - expected, expected - sent
    if len(sent) > len(expected) or (len(sent) < len(expected) and not signature.defaults):
        raise invalid(
            f"input size does not match signature: {len(sent)}!={len(expected)} "
            f"len({_listed(sent)}) != len({_listed(expected)}). Sent extra: {_listed(extra)}. "
            f"Missing but required: {_listed(missing)}."
        )
    missing -= signature.defaults.keys()
    if extra or missing:
        problem = (
            f"input tensor alias not found in signature: {min(extra)}"
            if extra
            else f"Signature input alias: {min(missing)} not found in request and no default value"
        )
        raise invalid(f"{problem}. Inputs expected to be in the set {_listed(expected)}.")


def _filtered(signature: Signature, aliases: Iterable[str]) -> dict[str, str]:
    outputs = {}
    for alias in aliases:
        if alias not in signature.outputs:
            raise invalid(
                f"output tensor alias not found in signature: {alias} "
                f"Outputs expected to be in the set {_listed(signature.outputs)}."
            )
        if alias in outputs:
            raise invalid(f"duplicate output tensor alias: {alias}")
        outputs[alias] = signature.outputs[alias]
    return outputs


def _listed(names: Iterable[str]) -> str:
    return "{" + ",".join(sorted(names)) + "}"
