"""Real server processes, and calls to them made with upstream's own messages and stubs."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

import grpc
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import (
    get_model_status_pb2,
    model_management_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

SERVE = [sys.executable, "-m", "reviewflow.cli", "serve"]
TIMEOUT = 60
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    def __init__(self, process, log):
        self.process, self._log = process, log

    def wait_until_ready(self):
        line = self.process.stdout.readline()
        assert line, self.log()
        self.endpoints = json.loads(line)
        self.address = self.endpoints["grpc"]
        self.connect(grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)]))

    def connect(self, channel):
        self.channel = channel
        self.predictions = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        self.models = model_service_pb2_grpc.ModelServiceStub(channel)

    def log(self):
        with open(self._log.name, encoding="utf-8") as file:  # noqa: PTH123
            return file.read()

    def predict(self, *arguments, timeout=TIMEOUT, **keywords):
        return self.predictions.Predict(predict_request(*arguments, **keywords), timeout)

    def half(self, name="half", **spec):
        """What a half-plus model makes of 2, and the version that answered."""
        response = self.predict(name, {"x": [2.0]}, **spec)
        return response.outputs["y"].float_val[0], response.model_spec.version.value

    def status(self, name, **spec):
        request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": name, **spec})
        return list(self.models.GetModelStatus(request, TIMEOUT).model_version_status)

    def states(self, name):
        names = get_model_status_pb2.ModelVersionStatus.State.Name
        return {entry.version: names(entry.state) for entry in self.status(name)}

    def reload(self, text):
        request = model_management_pb2.ReloadConfigRequest()
        text_format.Parse(text, request.config)
        return self.models.HandleReloadConfigRequest(request, TIMEOUT)

    def http(self, path, body=None, headers=None, method=None):
        """(code, text, headers). A body that is not bytes is sent as JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        url = f"http://{self.endpoints['rest']}{path}"
        request = urllib.request.Request(url, data, headers or {}, method=method)
        try:
            response = _DIRECT.open(request, timeout=TIMEOUT)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode(errors="replace"), response.headers

    def rest(self, path, body=None, **keywords):
        code, text, headers = self.http(f"/v1/models/{path}", body, **keywords)
        assert headers["Content-Type"] == "application/json"
        return code, json.loads(text)


@contextmanager
def serving(*flags, wait=True):
    command = [*SERVE, "--json", "--port=-1", "--file_system_poll_wait_seconds=0.05", *flags]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        server = Server(process, log)
        try:
            if wait:
                server.wait_until_ready()
            yield server
        finally:
            process.kill()
        assert "Traceback" not in server.log(), server.log()


def predict_request(name, inputs, output_filter=(), **spec):
    protos = {
        alias: value if hasattr(value, "tensor_shape") else tf.make_tensor_proto(value)
        for alias, value in inputs.items()
    }
    return predict_pb2.PredictRequest(
        model_spec={"name": name, **spec}, inputs=protos, output_filter=output_filter
    )


def config(*models):
    """A model config file's text, from (name, base path, further fields) for each model."""
    entries = (
        f'config {{ name: "{name}" base_path: "{base}" model_platform: "tensorflow" '
        f"{' '.join(more)} }}"
        for name, base, *more in models
    )
    return f"model_config_list {{ {' '.join(entries)} }}"


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def publish(export, base, version):
    shutil.copytree(export, base / ".staging")
    return (base / ".staging").rename(base / str(version))


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "It never came to pass."
        time.sleep(0.02)


@contextmanager
def refused(code, text=""):
    try:
        yield
    except grpc.RpcError as error:
        assert error.code().name == code, error.details()
        assert text in error.details(), error.details()
    else:
        raise AssertionError(f"The call succeeded instead of giving {code}.")
