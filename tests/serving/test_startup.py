"""The `serve` command: its flags, its start, and its end."""

import asyncio
import datetime
import http.client
import ipaddress
import json
import queue
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import psutil
import pytest
import tensorflow as tf
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from tensorflow_serving.apis.regression_pb2 import RegressionRequest

import reviewflow
from reviewflow import tfrecord
from reviewflow.errors import ReviewflowError, SettingsError
from reviewflow.serving.client import Client
from reviewflow.serving.errors import ServingError
from reviewflow.serving.flags import server_settings, split_flags
from reviewflow.serving.process import running_server
from reviewflow.serving.server.api.listeners import close_rest, read_credentials
from reviewflow.serving.server.batching.policy import TEXT_POLICY, BatchPolicies, read_policy
from reviewflow.serving.settings import ServerSettings
from reviewflow.serving.warmup import WARMUP_FILE
from reviewflow.workspace import Workspace
from tests.quick import cli
from tests.serving.models import save_lite
from tests.serving.servers import (
    config,
    eventually,
    predict_request,
    publish,
    refused,
    serving,
    written,
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(process):
    connections = psutil.Process(process.pid).net_connections("tcp")
    hosts = (ipaddress.ip_address(c.laddr.ip) for c in connections if c.status == "LISTEN")
    return [str(getattr(host, "ipv4_mapped", None) or host) for host in hosts]


def has_ipv6():
    return any(a.address == "::1" for found in psutil.net_if_addrs().values() for a in found)


def test_flags_in_upstreams_form_and_ours():
    arguments = "--port=1 --enable_batching --host ::1 --model-name=a=b --model_config_file="
    more = "--enable_model_warmup=false --prefer_tflite_model false --num_load_threads=2 stray"
    values, ignored = split_flags(f"{arguments} {more}".split())
    assert server_settings(values) == ServerSettings(
        port=1, enable_batching=True, host="::1", model_name="a=b", enable_model_warmup=False
    )
    assert ignored == ["--num_load_threads", "stray"]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("--port=abc", "--port cannot be 'abc'"),
        ("--port", "needs a value"),
        ("--port=0", "--grpc_socket_path"),
        ("--grpc_channel_arguments=a", "--grpc_channel_arguments"),
        ("--batching_parameters_file=a", "need --enable_batching"),
        (
            "--tensorflow_session_parallelism=1 --tensorflow_intra_op_parallelism=1 "
            "--tensorflow_inter_op_parallelism=1",
            "not all three",
        ),
    ],
)
def test_impossible_flags(arguments, text):
    with pytest.raises(SettingsError, match=text):
        server_settings(split_flags(arguments.split())[0])


def test_flags_that_are_not_honoured_are_named(server):
    assert "Ignoring --enable_profiler" in server.log()
    assert "Ignoring --made_up_flag" in server.log()


def test_batching_parameters(tmp_path):
    def read(text):
        return read_policy(written(tmp_path / "batching_params.pbtxt", text))

    for text in ("max_batch_size { value: 0 }", "allowed_batch_sizes: 7", "max_batch_size: 4"):
        with pytest.raises(SettingsError):
            read(text)
    split = read(
        "max_batch_size { value: 64 } enable_large_batch_splitting { value: true } "
        "max_execution_batch_size { value: 8 } allowed_batch_sizes: [2, 8]"
    )
    assert (split.rows, split.request_rows, split.allowed_sizes) == (8, 64, (2, 8))
    as_upstream_wants = read(
        "max_batch_size { value: 64 } enable_large_batch_splitting { value: true } "
        "max_execution_batch_size { value: 8 } allowed_batch_sizes: [2, 8, 64]"
    )
    assert as_upstream_wants == replace(split, allowed_sizes=(2, 8, 64))

    def chosen(folder, ours, **flags):
        return BatchPolicies(ServerSettings(**flags)).choose(folder, ours=ours)

    per_model = {"enable_batching": True, "enable_per_model_batching_parameters": True}
    assert chosen(tmp_path, False, **per_model) == as_upstream_wants
    shared = written(tmp_path / "shared.txt", "num_batch_threads { value: 7 }")
    both = chosen(tmp_path, False, batching_parameters_file=shared, **per_model)
    assert both == replace(as_upstream_wants, threads=7)
    assert chosen(tmp_path / "none", False, **per_model) is None
    assert chosen(tmp_path, False) is chosen(tmp_path, True, enable_batching=False) is None
    assert chosen(tmp_path, True) == TEXT_POLICY
    assert chosen(tmp_path, False, enable_batching=True).rows == 1000


def test_failed_starts_exit_as_upstream_does(tmp_path, exports, server):
    (tmp_path / "1").mkdir()
    port = server.address.rpartition(":")[2]
    bad = written(tmp_path / "models.txt", "not a config")
    for flags, text in [
        (
            [f"--model_config_file={bad}"],
            "parsing text-format tensorflow.serving.ModelServerConfig",
        ),
        ([f"--model_base_path={tmp_path}", "--max_num_load_retries=0"], "Could not find Saved"),
        ([f"--model_base_path={exports.plus_two.parent}", f"--port={port}"], "Cannot listen"),
    ]:
        done = cli("serve", *flags)
        assert (done.returncode, text in done.stderr) == (255, True), done.stderr
    assert cli("serve", "--workspace", tmp_path).returncode == 2


def test_ports_open_on_both_loopbacks_once_the_newest_good_version_serves(tmp_path, exports):
    port, rest_port, base = free_port(), free_port(), tmp_path / "later"
    flags = (f"--model_base_path={base}", f"--port={port}", f"--rest_api_port={rest_port}")
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(tmp_path / "socket"))
    with serving(*flags, f"--grpc_socket_path={tmp_path / 'socket'}", wait=False) as server:
        eventually(lambda: "Cannot read" in server.log())
        assert listening(server.process) == []
        publish(exports.plus_two, tmp_path / "ready", 1)
        publish(exports.plus_three, tmp_path / "ready", 2)
        (tmp_path / "ready" / "3").mkdir()
        (tmp_path / "ready").rename(base)
        server.wait_until_ready()
        assert server.half("default") == (4.0, 2)
        assert server.states("default") == {3: "LOADING", 2: "AVAILABLE"}
        hosts = ["127.0.0.1", "::1"] if has_ipv6() else ["127.0.0.1"]
        assert sorted(listening(server.process)) == sorted(hosts * 2)
        assert "Access-Control-Allow-Origin" not in server.http("/v1/models/default")[2]
        assert server.http("/monitoring/prometheus/metrics")[0] == 404
        with grpc.insecure_channel(f"unix:{tmp_path / 'socket'}") as channel:
            server.connect(channel)
            assert server.half("default") == (4.0, 2)


def test_a_polled_config_file_and_upstreams_switches(tmp_path, exports):
    file = written(tmp_path / "models.txt", config(("half", exports.plus_two.parent)))
    with serving(
        f"--model_config_file={file}",
        "--model_config_file_poll_wait_seconds=0.05",
        "--enable_serialization_as_tensor_content",
        "--enable_signature_method_name_check",
        "--rest_api_port=-1",
        "--rest_api_timeout_in_ms=200",
    ) as server:
        output = server.predict("half", {"x": [2.0]}).outputs["y"]
        assert (output.tensor_content, output.float_val) == (b"\0\0\x40\x40", [])
        with refused("INTERNAL", "Was: tensorflow/serving/other"):
            server.predict("half", {"x": [2.0]}, signature_name="stepped")
        with refused("INVALID_ARGUMENT", "method_name"):
            spec = {"name": "half", "signature_name": "classify"}
            server.predictions.Regress(RegressionRequest(model_spec=spec))
        written(file, "spoilt")
        eventually(lambda: "Keeping the present models" in server.log())
        assert server.states("half") == {123: "AVAILABLE"}
        written(file, config(("toolbox", exports.toolbox.parent)))
        eventually(lambda: "Loaded version 1 of model toolbox" in server.log())
        eventually(lambda: server.states("half") == {123: "END"})
        code, answer = server.rest("toolbox:predict", {"signature_name": "spin", "inputs": 1})
        assert (code, "Timed out waiting for notification" in answer["error"]) == (504, True)


def test_an_empty_config_is_alive_and_becomes_ready_with_its_first_model(tmp_path, exports):
    export = publish(exports.counter, tmp_path / "reviews", 1)
    (export / WARMUP_FILE).write_bytes(tfrecord.framed(b""))  # a record without a type
    file = written(tmp_path / "models.txt", "")
    flags = (f"--model_config_file={file}", "--load_retry_interval_micros=-1", "--rest_api_port=-1")
    with serving(*flags) as server:
        assert [server.http(path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
        server.reload(config(("reviews", export.parent)))
        assert [server.http(path)[0] for path in ("/healthz", "/readyz")] == [200, 200]


def test_sigterm_finishes_requests_that_wait_in_a_batch(tmp_path, exports):
    parameters = "max_batch_size { value: 3 } batch_timeout_micros { value: 1500000 }"
    with serving(
        f"--model_base_path={exports.toolbox.parent}",
        "--enable_batching",
        f"--batching_parameters_file={written(tmp_path / 'batching.txt', parameters)}",
        "--rest_api_port=-1",
    ) as server:
        with refused("INVALID_ARGUMENT", "larger than maximum"):
            server.predict("default", {"x": [1.0] * 4}, signature_name="batch")
        request = predict_request("default", {"x": [1.0]}, signature_name="batch")
        over_grpc = server.predictions.Predict.future(request, 60)
        over_rest = http.client.HTTPConnection(server.endpoints["rest"], timeout=60)
        body = json.dumps({"signature_name": "batch", "instances": [1]})
        over_rest.request("POST", "/v1/models/default:predict", body)
        # Calls are taken in order, so these show that both requests have arrived.
        server.states("default"), server.rest("default")
        server.process.send_signal(signal.SIGTERM)
        assert over_grpc.result().outputs["y"].float_val == [2]
        assert json.load(over_rest.getresponse()) == {"predictions": [2]}
        assert server.process.wait(60) == 0


def test_a_workspace_is_served_with_the_names_pushed_later(tmp_path, exports):
    workspace = Workspace.create(tmp_path)
    with serving(f"--workspace={tmp_path}", "--rest_api_port=-1") as server:
        assert server.endpoints["models"] == {}
        for name in ("reviews", "topics"):
            publish(exports.counter, workspace.serving / name, 1)
            eventually(lambda name=name: f"Loaded version 1 of model {name}" in server.log())
        for name in ("reviews", "topics"):
            with Client(server.address, name) as client:
                assert client.predict(["good"]).labels == ["positive"]
        assert "reviewflow_predictions" in server.http("/monitoring/prometheus/metrics")[1]


def test_serving_from_python_until_stopped(exports):
    stop, ready = threading.Event(), queue.Queue()
    settings = ServerSettings(port=-1, model_base_path=str(exports.counter.parent))
    with ThreadPoolExecutor() as pool:
        served = pool.submit(reviewflow.serve, settings=settings, on_ready=ready.put, stop=stop)
        try:
            with Client(ready.get(timeout=60).grpc, "default", retries=0) as client:
                assert client.predict(["good"]).labels == ["positive"]
                stop.set()
                served.result(60)
                with pytest.raises(ServingError):
                    client.status()
        finally:
            stop.set()


def certificate():
    """(key, certificate) in PEM, for localhost, signed by itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), datetime.timedelta(1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(pem, form, serialization.NoEncryption()), signed.public_bytes(pem)


def test_tls_with_client_certificates(tmp_path, exports):
    key, cert = certificate()
    fields = {"server_key": key, "server_cert": cert, "custom_ca": cert}
    text = " ".join(f"{name}: {json.dumps(pem.decode())}" for name, pem in fields.items())
    with pytest.raises(SettingsError) as caught:
        read_credentials(written(tmp_path / "ssl.txt", f"{text} misspelt: true"))
    assert "PRIVATE" not in str(caught.value)
    file = written(tmp_path / "ssl.txt", f"{text} client_verify: true")
    with serving(f"--model_base_path={exports.counter.parent}", f"--ssl_config_file={file}") as tls:

        def labels(credentials):
            address = tls.address.replace("127.0.0.1", "localhost")
            with Client(address, "default", credentials=credentials, retries=0) as client:
                return client.predict(["good"]).labels

        assert labels(grpc.ssl_channel_credentials(cert, key, cert)) == ["positive"]
        for lacking in (None, grpc.ssl_channel_credentials(cert)):
            with pytest.raises(ServingError):
                labels(lacking)


@pytest.mark.slow
def test_tensorflow_lite(tmp_path, exports):
    save_lite(tmp_path / "bare" / "1", stored_signature=False)
    save_lite(tmp_path / "signed" / "1", stored_signature=True)
    bases = [tmp_path / "bare", tmp_path / "signed", exports.plus_two.parent]
    file = written(tmp_path / "models.txt", config(*((base.name, base) for base in bases)))
    with serving(f"--model_config_file={file}", "--prefer_tflite_model=true") as server:
        assert [server.half(base.name)[0] for base in bases] == [3.0] * 3
        with refused("INVALID_ARGUMENT"):
            server.predict("bare", {"x": ["two"]})


def test_tensorflow_text_ops(tmp_path):
    text = pytest.importorskip("tensorflow_text")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def fold(texts):
        return {"folded": text.case_fold_utf8(texts)}

    tf.saved_model.save(tf.Module(), str(tmp_path / "1"), fold)
    with serving(f"--model_base_path={tmp_path}") as server:
        answer = server.predict("default", {"texts": ["Straße"]})
        assert answer.outputs["folded"].string_val == [b"strasse"]


def test_running_server_gives_the_cause_of_a_failed_load(tmp_path):
    (tmp_path / "1").mkdir()
    with pytest.raises(ReviewflowError, match="Could not find SavedModel"):
        running_server(tmp_path, "reviews").__enter__()


def test_running_server_ends_when_its_parent_is_killed(exports):
    script = (
        "import sys; from reviewflow.serving.process import running_server\n"
        "with running_server(sys.argv[1], 'reviews') as at: print(at, flush=True); input()"
    )
    command = [sys.executable, "-c", script, exports.counter.parent]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        with Client(parent.stdout.readline().decode().strip()) as client:
            assert client.predict(["bad"]).labels == ["negative"]
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(ended)


def test_rest_requests_are_ended_at_the_drain_time():
    async def scenario():
        begun = asyncio.Event()

        async def endless(_):
            begun.set()
            await asyncio.Event().wait()

        runner = web.ServerRunner(
            web.Server(endless, handler_cancellation=True), shutdown_timeout=600
        )
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        reader, writer = await asyncio.open_connection(*runner.addresses[0])
        writer.write(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
        await begun.wait()
        await close_rest(runner, 0.01)
        return await reader.read()

    assert asyncio.run(asyncio.wait_for(scenario(), 60)) == b""
