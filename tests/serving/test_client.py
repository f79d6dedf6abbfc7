"""The clients, and the messages that let them start without TensorFlow."""

import asyncio
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from reviewflow.serving import protos, tensors
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.client import AsyncClient, Client, VersionStatus
from reviewflow.serving.errors import ServingError
from reviewflow.serving.work import cuts
from reviewflow.serving.write_protos import descriptor_set

TEXTS = ["good", "", "bad bad", "영화 good", "lone \ud800"] * 500


class Scripted(prediction_service_pb2_grpc.PredictionServiceServicer):
    """Built on upstream's package alone. Each step is a code to fail with, or a list of classes."""

    def __init__(self, steps):
        self.steps, self.requests = list(steps), []
        self.seconds_to_fail = 0

    def Predict(self, request, context):
        self.requests.append((request, context.time_remaining()))
        step = self.steps.pop(0)
        if isinstance(step, grpc.StatusCode):
            time.sleep(self.seconds_to_fail)
            context.abort(step, "scripted")
        probabilities = [[1 / len(step)] * len(step)]
        outputs = {
            "label": step[:1],
            "score": [0.5],
            "probabilities": probabilities,
            "classes": [step],
        }
        return predict_pb2.PredictResponse(
            model_spec={"version": {"value": len(step)}},
            outputs={name: tf.make_tensor_proto(value) for name, value in outputs.items()},
        )


@contextmanager
def scripted(*steps):
    servicer, server = Scripted(steps), grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(servicer, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield address, servicer
    finally:
        server.stop(None)


@pytest.fixture(params=["sync", "async"])
def ask(request):
    """Makes one call with a new client of either kind."""

    def plainly(method, *arguments, **options):
        with Client(**options) as client:
            return getattr(client, method)(*arguments)

    async def awaited(method, *arguments, **options):
        async with AsyncClient(**options) as client:
            return await getattr(client, method)(*arguments)

    return plainly if request.param == "sync" else lambda *a, **k: asyncio.run(awaited(*a, **k))


def test_the_client_and_the_classifier_agree(ask, server, exports):
    served = ask("predict", TEXTS, address=server.address)
    with Classifier(exports.counter) as classifier:
        local = classifier.predict(TEXTS)
        assert ask("explain", TEXTS[:40], address=server.address) == classifier.explain(TEXTS[:40])
        assert classifier.explain(["bad film", ""]) == [[("bad", 1), ("film", 0)], []]
        assert classifier.predict([]).probabilities.shape == (0, 2)
    assert (
        served.labels
        == local.labels
        == ["positive", *["negative"] * 2, "positive", "negative"] * 500
    )
    assert (served.classes, served.version) == (["negative", "positive"], 1)
    np.testing.assert_allclose(served.probabilities, local.probabilities, atol=1e-6)


def test_status(ask, server):
    assert ask("status", address=server.address) == [VersionStatus(1, "AVAILABLE")]


def test_only_unavailable_is_retried_and_within_one_deadline(ask):
    busy, wrong = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INVALID_ARGUMENT
    with scripted(busy, ["a"], busy, busy, wrong) as (address, servicer):
        # Well beyond how far gRPC rounds a deadline up when it sends it.
        servicer.seconds_to_fail = 0.3
        options = {"address": address, "retries": 1, "timeout_seconds": 9}
        assert ask("predict", ["x"], label="stable", **options).labels == ["a"]
        for code in (busy, wrong):
            with pytest.raises(ServingError, match="scripted") as caught:
                ask("predict", ["x"], version=0, **options)
            assert caught.value.code == code
    (first, _), (_, remaining), *_, (last, _) = servicer.requests
    assert servicer.steps == []
    assert remaining < 9
    assert (first.model_spec.version_label, last.model_spec.HasField("version")) == ("stable", True)


def test_a_new_class_between_chunks_keeps_the_columns_in_line(ask):
    with scripted(["a"], ["a", "b"]) as (address, _):
        answers = ask("predict", ["x", "y"], address=address, chunk_size=1)
    assert (answers.classes, answers.version) == (["a", "b"], None)
    assert answers.probabilities.tolist() == [[1, 0], [0.5, 0.5]]


def test_no_server(ask, tmp_path):
    with pytest.raises(ServingError, match="No server answers at unix:"):
        ask("status", address=f"unix:{tmp_path / 'none'}", retries=0)


@given(st.lists(st.integers(0, 20)), st.integers(1, 4))
def test_cuts_keep_every_row_and_their_bounds(costs, count):
    runs = [costs[cut] for cut in cuts(costs, count, 12)]
    assert [cost for run in runs for cost in run] == costs
    assert all(len(run) == 1 or (1 < len(run) <= count and sum(run) <= 12) for run in runs)


def test_the_client_imports_no_tensorflow():
    script = "import sys; from reviewflow import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "grpc" in loaded
    assert not {"tensorflow", "tensorflow_serving", "pydantic", "aiohttp"} & set(loaded)


def test_our_messages_are_those_of_the_installed_packages():
    kept = descriptor_pb2.FileDescriptorSet.FromString(protos.DESCRIPTORS.read_bytes())
    assert "tensorflow/core/framework/tensor.proto" in [file.name for file in kept.file]
    assert kept == descriptor_set(), "Run: python -m reviewflow.serving.write_protos"


@given(
    arrays.arrays(
        st.sampled_from(
            ["?", "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "c8", "c16"]
        ),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    ),
    st.booleans(),
)
def test_tensors_mean_what_they_mean_to_tensorflow(array, as_content):
    theirs, ours = tf.make_tensor_proto(array), protos.TensorProto()
    read = tensors.from_proto(protos.TensorProto.FromString(theirs.SerializeToString()))
    np.testing.assert_array_equal(read, array, strict=True)
    tensors.fill_proto(ours, array, as_content=as_content)
    parsed = tf.io.parse_tensor(ours.SerializeToString(), array.dtype).numpy()
    np.testing.assert_array_equal(parsed, array, strict=True)


def test_strings_packed_as_content():
    packed = b"\x02\x00\x80\x01" + b"hi" + b"x" * 128
    proto = protos.TensorProto(
        dtype="DT_STRING", tensor_shape={"dim": [{"size": 3}]}, tensor_content=packed
    )
    expected = tf.io.parse_tensor(proto.SerializeToString(), tf.string).numpy().tolist()
    assert tensors.from_proto(proto).tolist() == expected == [b"hi", b"", b"x" * 128]
    for cut in (1, 10):
        proto.tensor_content = packed[:cut]
        with pytest.raises(ValueError, match="tensor_content"):
            tensors.from_proto(proto)
