"""What a server logs, and the bounds on it. Records are read with upstream's own classes."""

import errno
import os
import threading
import time
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from reviewflow.errors import InputError, SettingsError
from reviewflow.monitoring.logged import logged_texts
from reviewflow.serving import protos, tensors
from reviewflow.serving.server.inference import exchange
from reviewflow.serving.server.traffic import request_log
from reviewflow.serving.server.traffic.request_log import RequestLog
from reviewflow.serving.server.traffic.request_logs import RequestLogs
from reviewflow.serving.server.versions.model_config import ModelConfig
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.traffic.log_files import Bounds, LogFiles, logs_of
from reviewflow.serving.traffic.log_records import read_log, texts_in
from tests.serving.servers import config, eventually, serving, written
from tests.traffic.exports import workspace_of

MODEL = SimpleNamespace(name="reviews", version=3, settings=ServerSettings())


def records(files):
    paths = [str(file.path) for file in files.files()]
    return [
        PredictionLog.FromString(one) for one in tf.data.TFRecordDataset(paths).as_numpy_iterator()
    ]


def texts(files):
    return [text for file in files.files() for log in read_log(file.path) for text in texts_in(log)]


def add(log, text):
    inputs = {"text": tensors.strings([text])}
    log.add(MODEL, "serving_default", exchange.of_tensors("reviews", 3, "", inputs, {}))


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setattr(request_log, "_WRITE_SECONDS", 0.005)
    files, logs = LogFiles(tmp_path / "logs" / "requests"), []

    def opened(max_bytes=1 << 30, max_days=30):
        logs.append(RequestLog(files, 1, Bounds(max_bytes=max_bytes, max_days=max_days), print))
        return logs[-1], files

    yield opened
    for log in logs:
        log.close()


def test_each_kind_of_call_is_kept_with_its_answer(served):
    files, began = LogFiles.in_workspace(served.workspace, "quiet"), int(time.time())
    response = served.predict("quiet", {"text": ["good", "bad ü"]})
    served.rest("quiet:predict", {"instances": ["good", "bad ü"]})
    served.rest("quiet:classify", {"signature_name": "classify", "examples": [{"text": "one"}]})
    served.rest("quiet:regress", {"signature_name": "regress", "examples": [{"text": "two"}]})
    assert served.rest("quiet:predict", {"instances": ["poison"]})[0] == 400
    served.rest("quiet:predict", {"signature_name": "explain", "inputs": ["last"]})
    eventually(lambda: b"last" in texts(files))

    grpc, rest, classify, regress, _ = records(files)
    assert grpc.predict_log.response == response == rest.predict_log.response
    assert grpc.predict_log.request.inputs == rest.predict_log.request.inputs
    assert len(classify.classify_log.response.result.classifications) == 1
    assert regress.regress_log.response.result.regressions[0].value == 0.5
    about = grpc.log_metadata
    assert (about.model_spec.name, about.model_spec.version.value) == ("quiet", 1)
    assert began <= about.timestamp_secs <= time.time()
    expected = ["good", "bad ü", "good", "bad ü", "one", "two", "last"]
    assert logged_texts(served.workspace, "quiet") == expected
    everything = [served.workspace.request_logs, *served.workspace.request_logs.rglob("*")]
    assert {path.stat().st_mode & 0o077 for path in everything} == {0}
    page = served.http("/monitoring/prometheus/metrics")[1]
    assert 'reviewflow_request_log_records_total{model_name="quiet",outcome="written"} 5.0' in page


def test_joined_columns_are_read_back_as_the_model_joins_them(served):
    served.rest("tags:predict", {"instances": [{"body": "below", "title": "above"}]})
    eventually(lambda: b"below\nabove" in texts(LogFiles.in_workspace(served.workspace, "tags")))
    assert "above\nbelow" in logged_texts(served.workspace, "tags")


def test_only_a_logging_config_turns_it_on_and_a_stop_loses_nothing(made, tmp_path):
    workspace = workspace_of(tmp_path / "workspace", reviews=made.counter, other=made.counter)
    logging = (
        f'logging_config {{ log_collector_config {{ filename_prefix: "{tmp_path}/out/log" }} '
        "sampling_config { sampling_rate: 0.5 } }"
    )
    listed = config(
        ("alias", workspace.serving / "reviews", logging), ("other", workspace.serving / "other")
    )
    with serving(f"--model_config_file={written(tmp_path / 'models', listed)}") as server:
        for number in range(200):
            server.predict("alias", {"text": [str(number)]})
        server.predict("other", {"text": ["unlogged"]})
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert 60 < len(logged_texts(workspace, "reviews")) < 140
    (file,) = (tmp_path / "out").glob("log-alias-*.tfrecord")
    assert next(read_log(file)).log_metadata.sampling_config.sampling_rate == 0.5
    with pytest.raises(InputError, match="--log-requests"):
        logged_texts(workspace, "other")
    for logs in logs_of(workspace):
        logs.erase()
    assert not file.exists()


def test_the_flag_needs_somewhere_to_write_but_no_room_there(tmp_path, monkeypatch):
    logs = RequestLogs(ServerSettings(log_requests=True))
    with pytest.raises(SettingsError, match="nowhere to be logged"):
        logs.require_writable([ModelConfig("topic", tmp_path / "topic")])
    configs = [ModelConfig("topic", workspace_of(tmp_path).serving / "topic")]
    monkeypatch.setattr(LogFiles, "prepare", Mock(side_effect=OSError(errno.ENOSPC, "Full")))
    logs.require_writable(configs)
    monkeypatch.setattr(LogFiles, "prepare", Mock(side_effect=OSError(errno.EROFS, "Read-only")))
    with pytest.raises(SettingsError, match="Read-only"):
        logs.require_writable(configs)


@given(
    st.one_of(
        *(arrays(kind, array_shapes(min_dims=0, min_side=0)) for kind in ("f4", "?", "i8", "f8")),
        st.lists(st.binary(max_size=300)).map(tensors.strings),
    ),
    st.sampled_from(["label", "naïve"]),
)
def test_tensors_joined_on_the_wire_parse_to_themselves(array, alias):
    log = protos.PredictionLog.FromString(
        exchange.of_tensors("model", 7, "signature", {alias: array}, {alias: array})
    ).predict_log
    for proto in (log.request.inputs[alias], log.response.outputs[alias]):
        np.testing.assert_array_equal(tensors.from_proto(proto), array, strict=True)
    assert log.response.model_spec.version.value == 7


def test_the_oldest_go_when_it_is_full(opened):
    log, files = opened(max_bytes=100_000)
    for number in range(2000):
        add(log, b"%04d" % number + b"." * 100)
    add(log, b"too large" * 20_000)
    log.close()
    assert 80_000 < sum(file.size_bytes for file in files.files()) <= 100_000
    kept = [int(text[:4]) for text in texts(files)]
    assert (kept, log.dropped) == (list(range(kept[0], 2000)), 1)


def test_old_requests_go_though_no_new_one_comes(opened):
    log, files = opened(max_days=2 / 86_400)
    add(log, b"brief")
    eventually(lambda: log.written)
    eventually(lambda: not files.files())


def test_a_full_disk_drops_records_and_spoils_no_others(opened, monkeypatch):
    log, files = opened()
    add(log, b"before")
    eventually(lambda: log.written == 1)
    write, calls = os.write, []

    def fill_up(descriptor, content):
        calls.append(descriptor)
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, content[:20])

    with monkeypatch.context() as patch:
        patch.setattr(request_log.os, "write", fill_up)
        add(log, b"lost")
        eventually(lambda: log.dropped == 1)
    add(log, b"after")
    log.close()
    assert (texts(files), files.dropped()) == ([b"before", b"after"], 1)


def test_a_slow_disk_holds_up_nobody_and_fills_no_memory(opened, monkeypatch):
    free, write = threading.Event(), os.write
    monkeypatch.setattr(request_log, "_QUEUE_BYTES", 10_000)
    monkeypatch.setattr(request_log.os, "write", lambda *given: free.wait(60) and write(*given))
    log, files = opened()
    for _ in range(100):
        add(log, b"." * 1000)
    assert (log.written, log.dropped >= 90) == (0, True)
    free.set()
    log.close()
    assert len(texts(files)) + files.dropped() == 100


def test_erasing_takes_what_was_still_queued_and_logging_goes_on(opened, monkeypatch):
    log, files = opened()
    add(log, b"written")
    eventually(lambda: log.written == 1)
    monkeypatch.setattr(request_log, "_WRITE_SECONDS", 60)
    time.sleep(0.2)
    add(log, b"queued")
    files.erase()
    add(log, b"later")
    files.prepare(Bounds(max_bytes=1 << 30, max_days=30))  # as another server does, on starting
    log.close()
    assert (texts(files), log.dropped) == ([b"later"], 0)


def test_a_record_that_was_cut_short_hides_no_earlier_one(opened):
    log, files = opened()
    add(log, b"whole")
    add(log, b"torn")
    log.close()
    (file,) = files.files()
    os.truncate(file.path, file.size_bytes - 9)
    assert texts(files) == [b"whole"]
