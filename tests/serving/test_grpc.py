"""The gRPC API, called with upstream's own messages and stubs."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tensorflow as tf
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import prediction_service_pb2_grpc
from tensorflow_serving.apis.classification_pb2 import ClassificationRequest
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.inference_pb2 import MultiInferenceRequest
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.regression_pb2 import RegressionRequest

from tests.serving.models import ECHOED
from tests.serving.servers import predict_request, refused

X = {"x": [2.0]}
INVALID = "INVALID_ARGUMENT"


def example(**features):
    kinds = {float: "float_list", bytes: "bytes_list"}
    lists = {name: {kinds[type(value)]: {"value": [value]}} for name, value in features.items()}
    return {"features": {"feature": lists}}


def examples(*values):
    return {"example_list": {"examples": [example(x=value) for value in values]}}


def spec(signature, name="half"):
    return {"name": name, "signature_name": signature}


def task(signature, method, name="half"):
    return {"model_spec": spec(signature, name), "method_name": f"tensorflow/serving/{method}"}


def shaped(dtype, *sizes, **fields):
    return TensorProto(dtype=dtype, tensor_shape={"dim": [{"size": n} for n in sizes]}, **fields)


def test_the_highest_version_answers_unless_a_version_or_label_is_given(server):
    assert server.half() == (4.0, 124)
    assert server.half(version={"value": 123}) == (3.0, 123)
    assert server.half(version_label="stable") == (3.0, 123)
    answered = server.predict("half", X, version_label="stable").model_spec
    assert (answered.name, answered.signature_name) == ("half", "serving_default")


@pytest.mark.parametrize(
    ("name", "chosen", "code", "text"),
    [
        ("", {}, INVALID, "no name"),
        ("nobody", {}, "NOT_FOUND", "Servable not found for request: Latest(nobody)"),
        ("half", {"version": {"value": 0}}, "NOT_FOUND", "request: Specific(half, 0)"),
        ("half", {"version_label": "next"}, "NOT_FOUND", "request: Specific(half, 9)"),
        ("half", {"version_label": "x"}, INVALID, "Unrecognized servable version label: x"),
        ("nobody", {"version_label": "x"}, INVALID, "Unrecognized servable version label: x"),
        ("half", {"signature_name": "s"}, "FAILED_PRECONDITION", 'signature key "s" not found.'),
    ],
)
def test_a_spec_that_finds_nothing(server, name, chosen, code, text):
    with refused(code, text):
        server.predict(name, X, **chosen)


def test_a_request_that_is_empty_or_no_message(server):
    with refused(INVALID, "Missing ModelSpec"):
        server.predictions.Predict(PredictRequest())
    with refused(INVALID, "PredictRequest"):
        server.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")(b"\xff\xff")


@pytest.mark.parametrize(
    ("inputs", "output_filter", "text"),
    [
        ({}, [], "input size does not match signature: 0!=1"),
        (X | {"z": [1.0]}, [], "Sent extra: {z}"),
        ({"z": [1.0]}, [], "alias not found in signature: z"),
        ({"x": ["two"]}, [], "to be float but string is provided"),
        ({"x": [2]}, [], "to be float but int32 is provided"),
        ({"x": shaped("DT_FLOAT", 2, tensor_content=b"four")}, [], "tensor parsing error: x"),
        ({"x": shaped("DT_FLOAT", -1)}, [], "tensor parsing error: x"),
        ({"x": shaped("DT_RESOURCE", 1)}, [], "tensor parsing error: x"),
        ({"x": shaped("DT_FLOAT", 10**6, 10**6)}, [], "the limit is 6000000"),
        ({"x": shaped("DT_STRING", 10**4, string_val=[b"a" * 10**4])}, [], "the limit is 6000000"),
        (X, ["z"], "output tensor alias not found in signature: z"),
        (X, ["y", "y"], "duplicate output tensor alias: y"),
    ],
)
def test_bad_tensors_are_refused(server, inputs, output_filter, text):
    with refused(INVALID, text):
        server.predict("half", inputs, output_filter)


def test_defaults_fill_omitted_inputs(server):
    def stepped(inputs):
        return server.predict("half", inputs, signature_name="stepped").outputs["y"].float_val

    assert stepped(X) == [14.0]
    assert stepped(X | {"step": 1.0}) == [5.0]
    with refused(INVALID, "alias: x"):
        stepped({"step": 1.0})


def test_short_lists_are_extended_and_outputs_are_written_in_full(server):
    def answer(tensor):
        return server.predict("half", {"x": tensor}).outputs["y"]

    assert answer(shaped("DT_FLOAT", 3, 1, float_val=[0, 2])) == shaped(
        "DT_FLOAT", 3, 1, float_val=[3, 4, 4]
    )
    assert answer(shaped("DT_FLOAT", 2)).float_val == [3, 3]


@pytest.mark.parametrize("dtype", ECHOED)
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 2)])
def test_every_dtype_comes_back_in_its_typed_field(server, dtype, shape):
    numbers = np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape)
    if dtype == "string":
        sent = np.vectorize(lambda n: b"\xff\0" * 5 * n, otypes=[object])(numbers)
    else:
        sent = numbers.astype(tf.as_dtype(dtype).as_numpy_dtype)
    output = server.predict("toolbox", {"x": sent}, signature_name=dtype).outputs["y"]
    assert not output.tensor_content
    assert output.dtype == tf.as_dtype(dtype)
    np.testing.assert_array_equal(tf.make_ndarray(output), sent, strict=True)


def test_the_output_filter_selects(server):
    assert set(server.predict("toolbox", {"a": 1.0, "b": "b"}, ["sum"]).outputs) == {"sum"}
    assert set(server.predict("reviews", {"text": ["good"]}, ["label"]).outputs) == {"label"}


def test_the_init_op_is_not_a_way_in(server):
    with pytest.raises(grpc.RpcError):
        server.predict("toolbox", {}, signature_name="__saved_model_init_op")
    assert server.half() == (4.0, 124)


def test_classify_and_regress(server):
    response = server.predictions.Classify(
        ClassificationRequest(model_spec=spec("classify"), input=examples(2.0, 4.0))
    )
    rows = [[(c.label, c.score) for c in row.classes] for row in response.result.classifications]
    assert rows == [[("", 4.0)], [("", 5.0)]]
    assert (response.model_spec.signature_name, response.model_spec.version.value) == (
        "classify",
        124,
    )
    shared = {"example_list_with_context": {"examples": [{}, {}], "context": example(x=6.0)}}
    response = server.predictions.Regress(
        RegressionRequest(model_spec=spec("regress"), input=shared)
    )
    assert [row.value for row in response.result.regressions] == [6.0, 6.0]


def test_our_classes_come_in_column_order_whatever_the_method_name(server):
    texts = {"example_list": {"examples": [example(text=b"good")]}}
    request = ClassificationRequest(model_spec=spec("classify", "reviews"), input=texts)
    (row,) = server.predictions.Classify(request).result.classifications
    assert [(c.label, round(c.score, 2)) for c in row.classes] == [
        ("negative", 0.27),
        ("positive", 0.73),
    ]


@pytest.mark.parametrize(
    ("signature", "given", "text"),
    [
        ("regress", {}, "Input is empty."),
        ("regress", examples(), "Input is empty."),
        ("nothing", examples(1.0), "nothing"),
        ("serving_default", examples(1.0), "No regression inputs"),
        ("stepped", examples(1.0), "Expected one input"),
        ("classify", examples(1.0), "No regression outputs"),
        ("regress_wide", examples(1.0), "[1] or [1, 1] but got [1, 2]"),
        ("regress", {"example_list": {"examples": [{}]}}, "is required"),
        (
            "regress",
            {
                "example_list_with_context": {
                    "examples": [{}] * 999,
                    "context": example(a=b"a" * 9999),
                }
            },
            "limit",
        ),
    ],
)
def test_bad_regressions_are_refused(server, signature, given, text):
    with refused(INVALID, text):
        server.predictions.Regress(RegressionRequest(model_spec=spec(signature), input=given))


def test_multi_inference_takes_its_version_from_the_first_task(server):
    request = MultiInferenceRequest(
        tasks=[task("regress", "regress"), task("classify", "classify")], input=examples(2.0)
    )
    request.tasks[0].model_spec.version.value = 123
    first, second = server.predictions.MultiInference(request).results
    assert first.regression_result.regressions[0].value == 3.0
    assert second.classification_result.classifications[0].classes[0].score == 3.0
    assert (second.model_spec.signature_name, second.model_spec.version.value) == ("classify", 123)


@pytest.mark.parametrize(
    ("tasks", "code"),
    [
        ([], INVALID),
        ([task("regress", "regress", "")], INVALID),
        ([task("regress", "regress"), task("classify", "classify", "reviews")], INVALID),
        ([task("regress", "regress")] * 2, INVALID),
        ([task("regress", "predict")], "UNIMPLEMENTED"),
    ],
)
def test_bad_multi_inference(server, tasks, code):
    with refused(code):
        server.predictions.MultiInference(MultiInferenceRequest(tasks=tasks, input=examples(2.0)))


def test_metadata_holds_every_signature(server):
    def ask(name, *fields):
        request = GetModelMetadataRequest(model_spec={"name": name}, metadata_field=fields)
        return server.predictions.GetModelMetadata(request)

    response, signatures = ask("reviews", "signature_def"), SignatureDefMap()
    assert response.metadata["signature_def"].Unpack(signatures)
    assert {"serving_default", "explain", "__saved_model_init_op"} < set(signatures.signature_def)
    assert (response.model_spec.version.value, response.model_spec.signature_name) == (1, "")
    for fields in [(), ("signature_def", "other")]:
        with refused(INVALID):
            ask("nobody", *fields)


def test_status(server):
    assert list(server.states("half").items()) == [(124, "AVAILABLE"), (123, "AVAILABLE")]
    assert len(server.status("half", version_label="stable")) == 2
    assert len(server.status("half", version={"value": 123})) == 1
    with refused("NOT_FOUND", "Could not find any versions of model m"):
        server.status("m")
    with refused("NOT_FOUND", "Could not find version 7 of model half"):
        server.status("half", version={"value": 7})


def test_a_deadline_ends_the_run(server):
    # More than the threads: if the runs went on, nothing would be left to answer.
    spin = predict_request("toolbox", {"x": 1.0}, signature_name="spin")
    for call in [server.predictions.Predict.future(spin, 0.2) for _ in range(40)]:
        assert call.exception().code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert server.predict("toolbox", {"x": 0.0}, signature_name="spin").outputs["y"].float_val == [
        0
    ]


def test_a_burst_below_the_queues_limit_is_all_answered(server):
    request = predict_request("reviews", {"text": ["good"]})
    calls = [server.predictions.Predict.future(request, 60) for _ in range(3000)]
    assert {call.code() for call in calls} == {grpc.StatusCode.OK}


def test_calls_that_are_cancelled_or_send_nothing_harm_no_others(server):
    request = predict_request("reviews", {"text": ["good"]})
    for _ in range(200):
        server.predictions.Predict.future(request).cancel()
    with refused("UNIMPLEMENTED", "one request"):
        server.channel.stream_unary("/tensorflow.serving.PredictionService/Predict")(iter(()), 60)
    with refused("UNIMPLEMENTED"):
        server.channel.unary_unary("/tensorflow.serving.PredictionService/Other")(b"", 60)
    assert server.half() == (4.0, 124)


def test_long_errors_are_cut(server):
    with pytest.raises(grpc.RpcError) as caught:
        server.predict("é" * 5000, X)
    assert caught.value.details().endswith("é...TRUNCATED")
    assert len(caught.value.details().encode()) <= 1024 + len("...TRUNCATED")


def test_messages_pass_grpcs_usual_limit_and_stop_at_ours(server):
    def total(count):
        inputs = {"x": np.ones(count, np.float32)}
        return server.predict("toolbox", inputs, signature_name="total").outputs["y"].float_val

    assert total(1_400_000) == [1_400_000]
    with refused("RESOURCE_EXHAUSTED", "6000000"):
        total(1_600_000)


@pytest.mark.parametrize(
    ("texts", "signature", "text"),
    [
        (["a"] * 1001, "", "--max_texts_per_request"),
        (["a" * 100_001], "", "--max_text_bytes"),
        (["a" * 90_000, *["a"] * 9], "explain", "Send fewer"),
    ],
)
def test_our_models_have_limits_on_texts(server, texts, signature, text):
    with refused(INVALID, text):
        server.predict("reviews", {"text": texts}, signature_name=signature)


def test_a_request_larger_than_a_batch_keeps_its_order(server):
    texts = ["good" if number % 3 else "bad" for number in range(1000)]
    labels = server.predict("reviews", {"text": texts}).outputs["label"].string_val
    assert labels == [b"positive" if text == "good" else b"negative" for text in texts]
    none = server.predict("reviews", {"text": shaped("DT_STRING", 0)})
    assert none.outputs["label"] == shaped("DT_STRING", 0)


def test_each_of_many_callers_gets_its_own_answer_or_its_own_error(server):
    def call(number):
        bad = {0: ["poison"], 1: [1.0], 2: "no axis"}.get(number % 20)
        try:
            response = server.predict("reviews", {"text": bad or ["good " * (number % 7)]})
        except grpc.RpcError:
            return None
        return response.outputs["score"].float_val[0]

    with ThreadPoolExecutor(32) as pool:
        scores = list(pool.map(call, range(400)))
    expected = [None if n % 20 < 3 else 1 / (1 + np.exp(-(n % 7))) for n in range(400)]
    assert scores == pytest.approx(expected)


def test_health(server):
    stub = health_pb2_grpc.HealthStub(server.channel)
    for service in ("", "ModelService", "PredictionService"):
        answer = stub.Check(health_pb2.HealthCheckRequest(service=service))
        assert answer.status == answer.SERVING


def test_the_unix_socket(server):
    with grpc.insecure_channel(f"unix:{server.socket}") as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        assert stub.Predict(predict_request("half", X)).outputs["y"].float_val == [4.0]
