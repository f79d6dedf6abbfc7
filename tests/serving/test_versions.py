"""Versions that come, go and break under a running server, and changes of its config."""

import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from reviewflow.serving import protos
from reviewflow.serving.client import Client
from reviewflow.serving.errors import ServingError
from reviewflow.serving.server.api.grpc_api import GrpcApi
from reviewflow.serving.server.api.service import Service
from reviewflow.serving.server.traffic.canaries import Canaries
from reviewflow.serving.server.traffic.request_logs import RequestLogs
from reviewflow.serving.server.versions.manager import Manager
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.warmup import WARMUP_FILE
from tests.serving.models import save_word_counter
from tests.serving.servers import (
    config,
    eventually,
    predict_request,
    publish,
    refused,
    serving,
    written,
)


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A server whose models each test sets with the reload call."""
    empty = written(tmp_path_factory.mktemp("live") / "models.txt", config())
    flags = ("--max_num_load_retries=1", "--load_retry_interval_micros=1000")
    with serving(f"--model_config_file={empty}", *flags) as running:
        yield running


@pytest.fixture
def model(live, exports, tmp_path):
    """A model of its own name, with version 1 serving."""
    name, base = tmp_path.name, tmp_path / "base"
    publish(exports.plus_two, base, 1)
    live.reload(config((name, base)))
    return SimpleNamespace(
        name=name,
        base=base,
        reach=lambda states: eventually(lambda: live.states(name) == states),
        answer=lambda **spec: live.half(name, **spec),
    )


SESSION_RUN_LOG = protos.PredictionLog(session_run_log={}).SerializeToString()


def write_warmup_logs(export, logs):
    (export / WARMUP_FILE).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(export / WARMUP_FILE)) as writer:
        for log in logs:
            writer.write(log if isinstance(log, bytes) else log.SerializeToString())


def predict_log(inputs):
    return PredictionLog(predict_log={"request": predict_request("ignored", inputs)})


def test_a_push_takes_over_and_deleting_it_rolls_back(model, exports):
    for ignored in ("7.tmp", ".staging-7", "7.discarded"):
        shutil.copytree(exports.plus_three, model.base / ignored)
    publish(exports.plus_three, model.base, 2)
    model.reach({2: "AVAILABLE", 1: "END"})
    assert model.answer() == (4.0, 2)
    shutil.rmtree(model.base / "2")
    model.reach({2: "END", 1: "AVAILABLE"})
    assert model.answer() == (3.0, 1)
    shutil.rmtree(model.base / "1")
    model.reach({2: "END", 1: "END"})
    with refused("NOT_FOUND", "Latest("):
        model.answer()


def test_a_deleted_base_path_unloads_nothing(live, model):
    shutil.rmtree(model.base)
    eventually(lambda: f"Cannot read {model.base}" in live.log())
    assert model.answer() == (3.0, 1)


DAMAGE = {
    "no graph": (lambda e: (e / "saved_model.pb").unlink(), "Could not find SavedModel"),
    "half a graph": (
        lambda e: (e / "saved_model.pb").write_bytes(b"\x08\x01\x12\xff"),
        "less bytes",
    ),
    "no variables": (lambda e: shutil.rmtree(e / "variables"), "variables.index is missing"),
    "empty variables": (lambda e: next(e.glob("variables/*.data*")).write_bytes(b""), "less bytes"),
    "no asset": (lambda e: shutil.rmtree(e / "assets"), "offset.txt"),
    "failing warm-up": (lambda e: write_warmup_logs(e, [predict_log({"x": "a"})]), "float"),
    "unparsable warm-up": (lambda e: write_warmup_logs(e, [b"\xff"]), "Failed to parse"),
    "other log type": (lambda e: write_warmup_logs(e, [SESSION_RUN_LOG]), "Unsupported log_type"),
    "long warm-up": (lambda e: write_warmup_logs(e, [predict_log({"x": 1.0})] * 1001), "1000"),
    "unframed warm-up": (
        lambda e: write_warmup_logs(e, []) or (e / WARMUP_FILE).write_bytes(b"not a record"),
        "Corrupted record",
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_broken_version_leaves_the_old_one_serving(live, model, exports, tmp_path, damage):
    harm, cause = DAMAGE[damage]
    harm(shutil.copytree(exports.plus_three, tmp_path / "broken"))
    publish(tmp_path / "broken", model.base, 2)
    model.reach({2: "END", 1: "AVAILABLE"})
    status = live.status(model.name)[0].status
    assert status.error_code != 0
    assert cause in status.error_message
    assert model.answer() == (3.0, 1)


def test_a_half_written_version_loads_once_it_is_whole(model, exports):
    (model.base / "2").mkdir()
    shutil.copy(exports.plus_three / "saved_model.pb", model.base / "2")
    model.reach({2: "END", 1: "AVAILABLE"})
    shutil.rmtree(model.base / "1")
    shutil.copytree(exports.plus_three, model.base / "2", dirs_exist_ok=True)
    model.reach({2: "AVAILABLE", 1: "END"})
    assert model.answer() == (4.0, 2)


def test_policies_and_labels(live, model, exports):
    def apply(policy, labels=""):
        live.reload(config((model.name, model.base, f"model_version_policy {{{policy}}}", labels)))

    apply("latest { num_versions: 2 }")
    publish(exports.plus_three, model.base, 2)
    model.reach({2: "AVAILABLE", 1: "AVAILABLE"})
    publish(exports.plus_three, model.base, 3)
    model.reach({3: "AVAILABLE", 2: "AVAILABLE", 1: "END"})
    stable = 'version_labels { key: "stable" value: 1 }'
    with refused("FAILED_PRECONDITION", "not currently available"):
        apply("all {}", stable)
    apply("specific { versions: 1 versions: 3 versions: 9 }")
    model.reach({3: "AVAILABLE", 2: "END", 1: "AVAILABLE"})
    apply("all {}", stable)
    assert model.answer(version_label="stable") == (3.0, 1)
    model.reach(dict.fromkeys([1, 2, 3], "AVAILABLE"))


def test_a_reload_replaces_the_whole_config(live, model, exports):
    assert live.reload(config(("other", exports.plus_three.parent))).status.error_code == 0
    assert live.half("other") == (4.0, 124)
    with refused("NOT_FOUND"):
        model.answer()
    model.reach({1: "END"})


def test_a_model_may_move_to_another_folder(live, model, exports, tmp_path):
    publish(exports.plus_three, tmp_path / "moved", 1)
    live.reload(config((model.name, tmp_path / "moved")))
    eventually(lambda: model.answer() == (4.0, 1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "model_config_list"),
        (config(("a", "/a"), ("a", "/b")), "multiple times"),
        (config(("a", "relative")), "absolute path"),
        (config(("a", "gs://bucket/a")), "only local folders"),
        (config(("a", "/a")).replace('"tensorflow"', '""'), "model_platform"),
        (config(("a", "/a")).replace('"tensorflow"', '"onnx"'), "onnx"),
    ],
)
def test_a_bad_config_changes_nothing(live, model, text, cause):
    with refused("INVALID_ARGUMENT", cause):
        live.reload(text)
    assert model.answer() == (3.0, 1)


def test_a_reload_reports_a_new_model_that_fails(live, tmp_path):
    (tmp_path / "1").mkdir()
    with refused("UNKNOWN", "did not become available: version 1 of model empty: Could not find"):
        live.reload(config(("empty", tmp_path)))


@pytest.mark.parametrize(
    ("peer", "allow", "accepted"),
    [
        ("ipv4:127.0.0.1:5", False, True),
        ("ipv6:%5B::1%5D:5", False, True),
        ("ipv6:[::ffff:127.0.0.1]:5", False, True),
        ("unix:", False, True),
        ("ipv4:192.0.2.1:5", False, False),
        ("ipv6:%5B2001:db8::1%5D:5", False, False),
        ("ipv6:%5Bfe80::1%25eth0%5D:5", False, False),
        ("ipv4:192.0.2.1:5", True, True),
    ],
)
def test_only_this_machine_may_reload(peer, allow, accepted):
    settings = ServerSettings(allow_remote_reload=allow)
    manager = Manager(settings)
    service = Service(settings, manager, None, RequestLogs(settings), Canaries(manager))
    call = GrpcApi(service).reload(
        protos.ReloadConfigRequest(config={"model_config_list": {}}),
        SimpleNamespace(peer=lambda: peer),
    )
    if accepted:
        assert asyncio.run(call).status.error_code == 0
    else:
        with pytest.raises(ServingError, match="--allow_remote_reload"):
            asyncio.run(call)


@contextmanager
def under_load(address):
    """Yields the versions that have answered. Any failed request is raised: none is retried."""
    done, versions = threading.Event(), set()

    def call():
        with Client(address, retries=0) as client:
            while not done.wait(0.01):
                answer = client.predict(["good", "bad"])
                assert answer.labels == ["positive", "negative"]
                versions.add(answer.version)

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(2)]
        try:
            yield versions
        finally:
            done.set()
            for caller in callers:
                caller.result()


def test_twenty_swaps_under_load_lose_no_request_and_no_memory(live, tmp_path):
    export, base = tmp_path / "export", tmp_path / "base"
    save_word_counter(export, ballast_megabytes=20)
    write_warmup_logs(export, [predict_log({"text": ["good"]})])
    publish(export, base, 1)
    live.reload(config(("reviews", base)))
    resident = psutil.Process(live.process.pid).memory_info

    def settle(version):
        def serving_alone():
            states = live.states("reviews")
            return states.pop(version, "") == "AVAILABLE" and set(states.values()) <= {"END"}

        eventually(serving_alone)
        answered.clear()
        eventually(lambda: version in answered)

    with under_load(live.address) as answered:
        settle(1)
        before = resident().rss
        for version in range(2, 12):
            publish(export, base, version)
            settle(version)
            (base / str(version)).rename(base / "discarded")
            shutil.rmtree(base / "discarded")
            settle(1)
    assert resident().rss < 1.1 * before
