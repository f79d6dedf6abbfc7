"""No request that the limits allow can take the server over. benchmarks/serving_bounds times it."""

import asyncio
import contextlib
import json
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from tensorflow_serving.apis import classification_pb2, inference_pb2

import reviewflow
from reviewflow.cost import Cost
from reviewflow.serving import protos
from reviewflow.serving.errors import ServingError
from reviewflow.serving.server.api import counting
from reviewflow.serving.server.aside import Aside, checkpoint
from reviewflow.serving.server.budget import LARGE_BYTES, Budget
from reviewflow.serving.settings import ServerSettings
from reviewflow.workspace import Workspace
from tests.serving.models import save_wide
from tests.serving.servers import predict_request, refused, serving

MARKS = "a!" * 32768


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("wide"))
    save_wide(workspace.serving / "reviews" / "1")
    return workspace.root


@pytest.fixture(scope="module")
def wide(root):
    with serving(f"--workspace={root}", "--rest_api_port=-1") as server:
        yield server


def megabytes(server, kind):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{kind}:\s+(\d+)", status)[1]) / 1024


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [
        ({"signature_name": "explain", "inputs": [MARKS] * 64}, 400, "--max_answer_values"),
        ({"instances": ["a b"] * 2000}, 400, "--max_answer_values"),
        ({"instances": [MARKS]}, 400, "1,500 classes over 288 MB"),
        ({"instances": [[]] * 3_750_000}, 400, "far more values"),
        ({"instances": ["a"] * 11_000}, 400, "--max_texts_per_request"),
    ],
    ids=range(5),
)
def test_rest_refuses_what_is_past_a_limit(wide, body, code, text):
    found, answer = wide.rest("reviews:predict", body)
    assert (found, text in answer["error"]) == (code, True), answer


def test_grpc_refuses_what_is_past_a_limit(wide):
    with refused("RESOURCE_EXHAUSTED", "--max_text_request_bytes"):
        wide.predict("reviews", {"text": ["a" * 1_000_000] * 17})
    many = classification_pb2.ClassificationRequest(model_spec={"name": "reviews"})
    many.input.example_list.MergeFromString(b"\n\0" * 1_000_000)
    with refused("INVALID_ARGUMENT", "far more values"):
        wide.predictions.Classify(many, 60)


def test_leaving_out_the_tables_lets_more_texts_in(wide):
    answer = wide.predict("reviews", {"text": ["a b"] * 2000}, ["label"])
    assert answer.outputs["label"].string_val == [b"class 1499"] * 2000


def test_pieces_are_padded_and_joined_in_order(wide):
    texts = ["a " * 900, "", "bb", "c " * 400 + "d"]
    outputs = wide.predict("reviews", {"text": texts}, signature_name="explain").outputs
    tokens, weights = (tf.make_ndarray(outputs[name]) for name in ("tokens", "weights"))
    assert [b" ".join(row).decode().strip() for row in tokens] == [text.strip() for text in texts]
    assert ((weights == 0) == (tokens == b"")).all()


def test_a_long_answer_is_whole_in_both_formats(wide):
    texts = ["a" * (1 + number % 7) for number in range(20)]
    rows = wide.rest("reviews:predict", {"instances": texts})[1]["predictions"]
    columns = wide.rest("reviews:predict", {"inputs": texts})[1]["outputs"]
    assert {name: [row[name] for row in rows] for name in columns} == columns
    assert [row["score"] for row in rows[:13]] == pytest.approx([row["score"] for row in rows[7:]])


def test_beside_the_heaviest_requests_a_text_is_answered_and_sigterm_ends_it(root):
    with serving(f"--workspace={root}", "--rest_api_port=-1", "--drain_seconds=1") as server:
        server.predict("reviews", {"text": ["warm"]})
        idle, sent = megabytes(server, "VmRSS"), threading.Semaphore(0)
        # Whole, this would take 60 GB. In pieces it takes minutes.
        heavy = predict_request("reviews", {"text": ["a!" * 8000] * 600}, ["label"])
        calls = [server.predictions.Predict.future(heavy) for _ in range(4)]

        def widest_answer():
            body = json.dumps({"instances": ["a b"] * 1300}).encode()
            sent.release()
            with contextlib.suppress(OSError):
                server.http("/v1/models/reviews:predict", body)

        with ThreadPoolExecutor() as pool:
            pool.submit(widest_answer)
            sent.acquire()
            for _ in range(300):
                assert server.predict("reviews", {"text": ["good"]}).outputs["label"].string_val
            assert not any(call.done() for call in calls)
            assert megabytes(server, "VmHWM") - idle < 1024
            server.process.send_signal(signal.SIGTERM)
            assert server.process.wait(20) == 0
        assert grpc.StatusCode.OK not in {call.code() for call in calls}


def test_predict_has_the_servers_bound(root):
    with pytest.raises(ServingError, match="Shorten it"):
        reviewflow.predict(MARKS, workspace=root)


def test_an_encoder_makes_runs_shorter_until_it_stops_reading():
    cost = Cost(scores_each_token=False, encoder_flops_per_token=42e6, encoder_tokens=256)
    short, long, longer = (cost.runs(b"a fine film " * count, 2) for count in (5, 100, 200))
    assert Cost().runs(b"a fine film " * 100, 2) < short < 0.1 < 0.5 < long < longer < 1


@given(st.binary(max_size=40))
def test_any_bytes_can_be_looked_into(content):
    message = protos.PredictRequest.DESCRIPTOR
    counting.require_few_fields(content, message, ServerSettings())
    assert len(counting.model_name(content, message)) <= len(content)


def test_a_models_name_is_found_without_parsing():
    multi = inference_pb2.MultiInferenceRequest(tasks=[{"model_spec": {"name": "b"}}])
    requests = [predict_request("a", {"x": [1.0]}), multi]
    assert [counting.model_name(r.SerializeToString(), r.DESCRIPTOR) for r in requests] == [
        "a",
        "b",
    ]


def test_commas_and_brackets_within_texts_are_not_values():
    body = json.dumps({"instances": ['",[{\\' * 100]}).encode()
    counting.require_few_json_values(body, ServerSettings(max_texts_per_request=1))
    with pytest.raises(ServingError, match="far more values"):
        counting.require_few_json_values(b"[]," * 20, ServerSettings(max_texts_per_request=1))


def test_the_budget_refuses_only_what_is_large_and_not_alone():
    budget = Budget(LARGE_BYTES)
    with budget.holding(9 * LARGE_BYTES), budget.holding(1):
        with budget.holding(LARGE_BYTES, own_bytes=9 * LARGE_BYTES):
            pass
        with pytest.raises(ServingError, match="Try again"), budget.holding(LARGE_BYTES):
            pass
    with budget.holding(9 * LARGE_BYTES):
        pass


def test_slow_work_ends_at_its_deadline_and_frees_its_thread():
    def endless():
        while True:
            checkpoint()

    async def scenario():
        aside = Aside("test")
        with pytest.raises(ServingError, match="Timed out"):
            await aside.run(endless, time.monotonic() + 0.05)
        return await aside.run(lambda: "next", time.monotonic() + 60)

    assert asyncio.run(scenario()) == "next"
