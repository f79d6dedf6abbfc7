"""The REST API and the metrics page."""

import gzip
import http.client
import json
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewflow.serving.server.api import json_responses


def echo(server, dtype, value, key="inputs"):
    return server.rest("toolbox:predict", {"signature_name": dtype, key: value})


@pytest.mark.parametrize(
    ("path", "body", "answer"),
    [
        ("half:predict", {"instances": [2.0, 3]}, {"predictions": [4.0, 4.5]}),
        ("half:predict", {"instances": [{"x": [2]}], "other": 1}, {"predictions": [[4.0]]}),
        ("half:predict", {"inputs": [[2.0], [4.0]]}, {"outputs": [[4.0], [5.0]]}),
        ("half:predict", {"inputs": {"x": 2, "extra": None}}, {"outputs": 4.0}),
        ("half:predict", {"inputs": []}, {"outputs": []}),
        ("half:predict", b' {"inputs": 2} and more', {"outputs": 4.0}),
        ("half:predict", b'\xef\xbb\xbf{"inputs": 2}', {"outputs": 4.0}),
        (
            "toolbox:predict",
            b'{"inputs": {"a": [Inf, -Inf, Infinity], "b": "Inf"}}',
            {"outputs": {"sum": [math.inf, -math.inf, math.inf], "b_bytes": {"b64": "SW5m"}}},
        ),
        ("half/versions/0123:predict", {"inputs": 2}, {"outputs": 3.0}),
        ("h%61lf/LABELS/stable:predict", {"inputs": 2}, {"outputs": 3.0}),
        (
            "toolbox:predict",
            {"instances": [{"a": 1, "b": "hi"}, {"a": 2, "b": {"b64": "/w"}}]},
            {
                "predictions": [
                    {"sum": 2.0, "b_bytes": {"b64": "aGk="}},
                    {"sum": 3.0, "b_bytes": {"b64": "/w=="}},
                ]
            },
        ),
        (
            "toolbox:predict",
            {"inputs": {"a": [1, 2], "b": "hi"}},
            {"outputs": {"sum": [2.0, 3.0], "b_bytes": {"b64": "aGk="}}},
        ),
        (
            "half:classify",
            {"signature_name": "classify", "examples": [{"x": 2.0}, {"x": [4.0], "e": []}]},
            {"results": [[["", 4.0]], [["", 5.0]]]},
        ),
        (
            "half:regress",
            {"signature_name": "regress", "context": {"x": 2.0}, "examples": [{"a": True}, {}]},
            {"results": [4.0, 4.0]},
        ),
        (
            "reviews:classify",
            {"signature_name": "classify", "examples": [{"text": {"b64": "aGk="}}]},
            {"results": [[["negative", 0.5], ["positive", 0.5]]]},
        ),
    ],
)
def test_answers(server, path, body, answer):
    assert server.rest(path, body) == (200, answer)


def test_our_model_by_rows(server):
    code, answer = server.rest("reviews:predict", {"instances": ["good", "bad 영화"]})
    assert code == 200
    assert [row["label"] for row in answer["predictions"]] == ["positive", "negative"]
    assert answer["predictions"][0]["classes"] == ["negative", "positive"]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int64", [2**63 - 1, -(2**63)]),
        ("uint64", [2**64 - 1]),
        ("bool", [[True], [False]]),
        ("float64", [0.1, 1 / 3]),
        ("string", ['"\\\n\0', "영화 🎬", ""]),
        ("int32", [[], []]),
    ],
)
def test_values_survive(server, dtype, value):
    assert echo(server, dtype, value) == (200, {"outputs": value})
    assert echo(server, dtype, value, "instances") == (200, {"predictions": value})


def test_floats_are_printed_as_upstream_prints_them(server):
    sent = "0.2, 3, 1000000, 0.00003, 0.3333333333, NaN, Infinity, -Infinity, 1e99"
    body = f'{{"signature_name": "float32", "inputs": [{sent}]}}'.encode()
    text = server.http("/v1/models/toolbox:predict", body)[1]
    assert "[0.2, 3.0, 1e+06, 3e-05, 0.333333343, NaN, Infinity, -Infinity, Infinity]" in text


@given(st.lists(st.floats(width=32), max_size=5))
def test_a_printed_float_parses_back_to_itself(values):
    sent = np.array(values, np.float32)
    parsed = json.loads(json_responses.predict_columns({"y": sent}))["outputs"]
    assert all(type(value) is float for value in parsed)
    np.testing.assert_array_equal(np.array(parsed, np.float32), sent)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int32", [1.0]),
        ("int32", [True]),
        ("int32", [2**31]),
        ("uint8", [-1]),
        ("bool", [1]),
        ("string", [1]),
        ("string", [{"b64": "*"}]),
        ("string", ["\ud800"]),
        ("float32", ["1"]),
        ("float32", [None]),
        ("float32", [10**400]),
        ("float32", [[1], [1, 2]]),
        ("float32", [1, [2]]),
        ("float32", [[1], 2]),
        ("float32", [{"x": 1}, 2]),
        ("float32", [2, {"x": 1}]),
    ],
)
@pytest.mark.parametrize("key", ["inputs", "instances"])
def test_values_of_the_wrong_kind_are_refused(server, dtype, value, key):
    assert echo(server, dtype, value, key)[0] == 400


def test_dtypes_that_json_lacks(server):
    assert echo(server, "float16", [1])[0] == 501
    assert echo(server, "float16", [1], "instances")[0] == 400


@pytest.mark.parametrize(
    ("path", "body", "code", "text"),
    [
        ("nobody:predict", b"{", 400, "JSON Parse error:"),
        ("half:predict", b"", 400, "JSON Parse error: The document is empty"),
        ("half:predict", b"[" * 100_000, 400, "limit, 64"),
        ("half:predict", b'{"a": ' + b"[" * 64 + b"]" * 64 + b"}", 400, "limit, 64"),
        ("half:predict", [1], 400, "Is not object"),
        ("nobody:predict", {"signature_name": "s"}, 404, "request: Latest(nobody)"),
        ("half/versions/7:predict", {"inputs": 1}, 404, "request: Specific(half, 7)"),
        ("half/labels/x:predict", {"inputs": 1}, 400, "Unrecognized servable version label: x"),
        ("half:predict", {"signature_name": "s", "inputs": 1}, 400, '"s" not found'),
        ("half:predict", {"signature_name": 1, "inputs": 1}, 400, "signature_name"),
        ("half:predict", {}, 400, "Missing 'inputs' or 'instances' key"),
        ("half:predict", {"inputs": 1, "instances": [1]}, 400, "only one of"),
        ("half:predict", {"instances": []}, 400, "No values"),
        ("half:predict", {"instances": 1}, 400, "list"),
        ("half:predict", {"instances": [{"x": 1, "z": 1}]}, 400, "element: 0"),
        ("half:predict", {"signature_name": "stepped", "inputs": {"x": 1}}, 400, "input: step"),
        ("toolbox:predict", {"instances": [1]}, 400, "several inputs"),
        ("toolbox:predict", {"signature_name": "total", "instances": [1]}, 400, "no shape"),
        ("reviews:predict", {"instances": ["a"] * 1001}, 400, "--max_texts_per_request"),
        ("reviews:predict", {"inputs": "a"}, 400, "Input text has the shape [], and signature"),
        ("reviews:predict", {"instances": [["a"]]}, 400, "serving_default wants [-1]"),
        ("half:predict", {"signature_name": "regress", "inputs": [[[""]]]}, 400, "Input inputs"),
        ("nobody:regress", {"examples": []}, 400, "examples"),
        ("nobody:regress", {"examples": [{"x": [1, 2.5]}]}, 400, '"x"'),
        ("nobody:regress", {"examples": [{"x": None}]}, 400, '"x"'),
        ("nobody:regress", {"examples": [{"x": [[1]]}]}, 400, '"x"'),
        ("nobody:regress", {"examples": [{"x": 2**63}]}, 400, '"x"'),
        ("nobody:regress", {"examples": [{"x": 1}]}, 404, "Latest(nobody)"),
        ("half:regress", {"signature_name": "regress", "examples": [{"x": 2}]}, 400, "types"),
        ("half:classify", {"signature_name": "s", "examples": [{}]}, 400, "name: s"),
        ("half:PREDICT", {}, 400, "Malformed request: POST /v1/models/half:PREDICT"),
        ("half:predict?a=1", {}, 400, "Malformed request"),
        ("half", {}, 400, "Malformed request"),
        ("half:predict", None, 400, "Malformed request: GET"),
        ("half/", None, 400, "Malformed request"),
        ("half/versions/99999999999999999999", None, 400, "version"),
        ("half?a=1", None, 404, "Could not find any versions of model half?a=1"),
        ("half/versions/7", None, 404, "Could not find version 7 of model half"),
        ("nobody/metadata", None, 404, "Latest(nobody)"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_errors(server, path, body, code, text):
    found, answer = server.rest(path, body)
    assert (found, list(answer)) == (code, ["error"])
    assert text in answer["error"]


KEYS = st.sampled_from(["instances", "inputs", "examples", "context", "x", "text", "b64"])
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.sampled_from(["half:predict", "reviews:predict", "reviews:classify"]), KEYS, DOCUMENTS)
def test_no_document_is_the_servers_fault(server, path, key, value):
    signature = "classify" if path.endswith("classify") else ""
    assert server.rest(path, {"signature_name": signature, key: value})[0] in (200, 400)


def test_paths_outside_the_api(server):
    assert server.http("/v1/models")[0] == 400
    assert server.http("/V1/MODELS/half")[0] == 200
    code, _, headers = server.http("/health")
    assert (code, headers.get_content_type()) == (404, "text/plain")


def test_status(server):
    fine = {"error_code": "OK", "error_message": ""}
    assert server.rest("half/versions/123") == (
        200,
        {"model_version_status": [{"version": "123", "state": "AVAILABLE", "status": fine}]},
    )


def test_metadata(server):
    _, answer = server.rest("half/labels/stable/metadata")
    assert answer["model_spec"] == {"name": "half", "signature_name": "", "version": "123"}
    dimensions = [{"size": "-1", "name": ""}, {"size": "1", "name": ""}]
    described = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": dimensions, "unknown_rank": False}}
    assert answer["metadata"]["signature_def"]["signature_def"]["serving_default"] == {
        "inputs": {"x": described | {"name": "x:0"}},
        "outputs": {"y": described | {"name": "y:0"}},
        "method_name": "tensorflow/serving/predict",
        "defaults": {},
    }


def test_gzip(server):
    def send(body):
        return server.rest("half:predict", body, headers={"Content-Encoding": "gzip"})

    packed = gzip.compress(b'{"inputs": 2}')
    assert send(packed) == (200, {"outputs": 4.0})
    assert send(packed[:-9])[0] == send(b"plain")[0] == 400
    assert "limit" in send(gzip.compress(b'{"inputs": 2}' + b" " * 7_000_000))[1]["error"]


def test_a_large_body_is_read_up_to_the_limit(server):
    def send(chunks, **headers):
        connection = http.client.HTTPConnection(server.endpoints["rest"], timeout=60)
        connection.request("POST", "/v1/models/half:predict", chunks, headers)
        with connection.getresponse() as response:
            return response.status

    spaces = [b" " * 10**6]
    assert send(iter([*spaces * 5, b'{"inputs": 2}']), Expect="100-continue") == 200
    assert send(iter([*spaces * 6, b'{"inputs": 2}'])) == 413
    assert send(b"", **{"Content-Length": str(10**12)}) == 413


def test_cors(server):
    origin = {"Origin": "https://localhost"}
    assert server.http("/v1/models/half", headers=origin, method="OPTIONS")[:2] == (200, "")
    assert server.http("/v1/models/half", method="OPTIONS")[:2] == (400, "")
    assert server.http("/v1/nothing")[2]["Access-Control-Allow-Origin"] == "*"


def samples(server):
    code, page, _ = server.http("/metrics")
    assert code == 200
    assert "# TYPE :tensorflow:serving:request_count counter" in page
    assert "# HELP" not in page
    return {name: float(value) for name, value in re.findall(r"(?m)^([^#].*) (\S+)$", page)}


def test_metrics_count_requests_labels_and_scores(server):
    before = samples(server)
    server.predict("reviews", {"text": ["good", "good good good", "bad"]}, ["classes"])
    server.rest("reviews:predict", {"instances": ["good"]})
    server.rest("reviews:predict", {"instances": [1]})
    rise = {name: value - before.get(name, 0) for name, value in samples(server).items()}
    upstream, model = ":tensorflow:serving:", 'model_name="reviews"'
    expected = {
        f'{upstream}request_count{{{model},status="OK"}}': 2,
        f'{upstream}request_count{{{model},status="INVALID_ARGUMENT"}}': 1,
        f'{upstream}request_latency_count{{API="Predict",entrypoint="GRPC",{model}}}': 1,
        f'{upstream}request_latency_count{{API="predict",entrypoint="REST",{model}}}': 1,
        f'{upstream}runtime_latency_count{{API="Predict",{model},runtime="TF1"}}': 2,
        f'reviewflow_predictions_total{{label="positive",{model},version="1"}}': 3,
        f'reviewflow_predictions_total{{label="negative",{model},version="1"}}': 1,
        f'reviewflow_prediction_score_bucket{{le="0.7",{model},version="1"}}': 0,
        f'reviewflow_prediction_score_bucket{{le="0.75",{model},version="1"}}': 3,
        f'reviewflow_prediction_score_bucket{{le="+Inf",{model},version="1"}}': 4,
    }
    assert {name: rise[name] for name in expected} == expected


def test_made_up_names_neither_forge_nor_flood_the_metrics(server):
    server.rest("a%22%7D%201%0Aforged")
    for number in range(200):
        server.rest(f"made-up-{number}")
    names = samples(server)
    assert not any(name.startswith("forged") for name in names)
    assert 0 < sum("made-up" in name for name in names) <= 100
