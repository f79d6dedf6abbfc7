"""Classify, Regress and MultiInference: `tf.Example`s in, scores or values out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from grpc import StatusCode

from reviewflow.features import PREDICT_SIGNATURE
from reviewflow.serving import protos, tensors
from reviewflow.serving.errors import ServingError, invalid
from reviewflow.serving.protos import Message
from reviewflow.serving.server.aside import checkpoint
from reviewflow.serving.server.inference import exchange
from reviewflow.serving.server.inference.limits import require_few_texts
from reviewflow.serving.server.inference.servable import (
    CLASSIFY_METHOD,
    REGRESS_METHOD,
    Inference,
    Servable,
    Signature,
)
from reviewflow.serving.tensors import Tensors

INPUTS, OUTPUTS, CLASSES, SCORES = "inputs", "outputs", "classes", "scores"


def prepare_classify(model: Servable, request: Message) -> Inference[Message]:
    return _prepare_one(model, request, _CLASSIFY, protos.ClassificationResponse())


def prepare_regress(model: Servable, request: Message) -> Inference[Message]:
    return _prepare_one(model, request, _REGRESS, protos.RegressionResponse())


def _prepare_one(
    model: Servable, request: Message, method: "_Method", response: Message
) -> Inference[Message]:
    signature = _signature(model, request.model_spec, method)
    examples = _serialized(model, request.input)

    def finish(values: Tensors) -> Message:
        model.describe(response.model_spec, signature.name, values)
        method.write(response.result, signature.by_alias(values), len(examples))
        return response

    def logged(_: Tensors) -> bytes:
        return exchange.of_messages(method.log, request, response)

    feeds = {signature.inputs[INPUTS]: examples}
    return Inference((signature,), feeds, signature.fetches, finish, logged)


def prepare_multi_inference(model: Servable, request: Message) -> Inference[Message]:
    if not request.tasks:
        raise invalid("Inference request is empty.")
    tasks: dict[str, tuple[Signature, _Method]] = {}
    for task in request.tasks:
        spec = task.model_spec
        if not spec.name:
            raise invalid("Found ModelSpec with an empty model name.")
        if spec.name != request.tasks[0].model_spec.name:
            raise invalid(
                "All ModelSpecs in a MultiInferenceRequest must access the same model name."
            )
        if (name := spec.signature_name or PREDICT_SIGNATURE) in tasks:
            raise invalid(f"Duplicate evaluation of signature: {name}")
        _named_signature(model, spec)
        if (method := _METHODS.get(task.method_name)) is None:
            message = f"Unsupported signature method_name: {task.method_name}"
            raise ServingError(StatusCode.UNIMPLEMENTED, message)
        tasks[name] = _signature(model, spec, method), method
    examples = _serialized(model, request.input)
    response = protos.MultiInferenceResponse()

    def logged(_: Tensors) -> bytes:
        return exchange.of_messages(exchange.MULTI_INFERENCE_LOG, request, response)

    def finish(values: Tensors) -> Message:
        for signature, method in tasks.values():
            result = response.results.add()
            model.describe(result.model_spec, signature.name, values)
            written = getattr(result, f"{method.noun}_result")
            method.write(written, signature.by_alias(values), len(examples))
        return response

    signatures = [signature for signature, _ in tasks.values()]
    feeds = dict.fromkeys(sorted(signature.inputs[INPUTS] for signature in signatures), examples)
    fetches = tuple(sorted({name for signature in signatures for name in signature.fetches}))
    return Inference(signatures, feeds, fetches, finish, logged)


def _named_signature(model: Servable, spec: Message) -> Signature:
    name = spec.signature_name or PREDICT_SIGNATURE
    if name not in model.signatures:
        raise invalid(f"No signature was found with the name: {name}")
    return model.signatures[name]


def _signature(model: Servable, spec: Message, method: "_Method") -> Signature:
    signature = _named_signature(model, spec)
    if model.settings.enable_signature_method_name_check and signature.method != method.name:
        raise invalid(
            f"Expected {method.noun} signature method_name to be {method.name}. "
            f"Was: {signature.method}"
        )
    outputs = signature.outputs.keys()
    if len(signature.inputs) != 1:
        raise invalid("Expected one input Tensor.")
    if not 1 <= len(outputs) <= len(method.outputs):
        count = "one or two output Tensors" if method.outputs[1:] else "one output Tensor"
        raise invalid(f"Expected {count}, found {len(outputs)}")
    if INPUTS not in signature.inputs:
        raise invalid(f"No {method.noun} inputs found in SignatureDef: {signature.name}")
    if outputs.isdisjoint(method.outputs):
        raise invalid(
            f"No {method.noun} outputs found in SignatureDef: {signature.name}. "
            f"Expected {' or '.join(method.outputs)}."
        )
    return signature


def _serialized(model: Servable, source: Message) -> np.ndarray:
    kind = source.WhichOneof("kind")
    examples = getattr(source, kind).examples if kind else ()
    if not examples:
        raise invalid("Input is empty.")
    require_few_texts(model, len(examples))
    max_bytes, flag = model.settings.request_limit(ours=model.card is not None)
    context = source.example_list_with_context.context.SerializeToString()
    if len(context) * len(examples) > max_bytes:
        raise invalid(
            f"The context, repeated for each example, passes the limit of {max_bytes} bytes. "
            f"Send fewer examples, or raise --{flag}."
        )
    return tensors.strings(context + example.SerializeToString() for example in examples)


def _check_output(array: np.ndarray, alias: str, dtype: str, shapes: list[tuple[int, ...]]) -> None:
    if array.shape not in shapes:
        wanted = " or ".join(str(list(shape)) for shape in shapes)
        raise invalid(f"Expected {alias} Tensor shape to be {wanted} but got {list(array.shape)}")
    if (found := tensors.type_name(tensors.type_of(array))) != dtype:
        raise invalid(f"Expected {alias} Tensor of {dtype}. Got: {found}")


def _write_classes(result: Message, outputs: Tensors, count: int) -> None:
    first = outputs.get(CLASSES, outputs.get(SCORES))
    assert first is not None
    if first.ndim != 2:
        raise invalid(
            f"Expected Tensor shape: [batch_size num_classes] but got {list(first.shape)}"
        )
    shape = (count, first.shape[1])
    classes = outputs.get(CLASSES, np.full(shape, b"", object))
    scores = outputs.get(SCORES, np.zeros(shape, np.float32))
    _check_output(classes, CLASSES, "DT_STRING", [shape])
    _check_output(scores, SCORES, "DT_FLOAT", [shape])
    for labels, values in zip(classes, scores, strict=True):
        checkpoint()
        add = result.classifications.add().classes.add
        for label, score in zip(labels.tolist(), values.tolist(), strict=True):
            add(label=label.decode(errors="replace"), score=score)


def _write_values(result: Message, outputs: Tensors, count: int) -> None:
    _check_output(outputs[OUTPUTS], "output", "DT_FLOAT", [(count,), (count, 1)])
    for value in outputs[OUTPUTS].ravel().tolist():
        result.regressions.add(value=value)


@dataclass(frozen=True)
class _Method:
    name: str
    noun: str
    outputs: tuple[str, ...]
    write: Callable[[Message, Tensors, int], None]
    log: int


_CLASSIFY = _Method(
    CLASSIFY_METHOD, "classification", (CLASSES, SCORES), _write_classes, exchange.CLASSIFY_LOG
)
_REGRESS = _Method(REGRESS_METHOD, "regression", (OUTPUTS,), _write_values, exchange.REGRESS_LOG)
_METHODS = {method.name: method for method in (_CLASSIFY, _REGRESS)}
