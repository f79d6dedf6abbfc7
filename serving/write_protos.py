"""Writes protos.binpb from the installed packages: python -m reviewflow.serving.write_protos"""

from contextlib import suppress
from importlib import import_module
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from reviewflow.serving.protos import DESCRIPTORS

_FILES = (
    "tensorflow/core/protobuf/config",
    "tensorflow/core/protobuf/saved_model",
    "tensorflow_serving/apis/model_service",
    "tensorflow_serving/apis/prediction_log",
    "tensorflow_serving/apis/prediction_service",
)
_INT64, _BOOL, _STRING = (f".google.protobuf.{kind}Value" for kind in ("Int64", "Bool", "String"))

# The `tensorflow-serving-api` package lacks these. Text format needs no field numbers.
_MESSAGES = {
    "BatchingParameters": {
        "max_batch_size": _INT64,
        "batch_timeout_micros": _INT64,
        "max_enqueued_batches": _INT64,
        "num_batch_threads": _INT64,
        "thread_pool_name": _STRING,
        "enable_large_batch_splitting": _BOOL,
        "max_execution_batch_size": _INT64,
        "allowed_batch_sizes": "repeated int64",
        "pad_variable_length_inputs": "bool",
    },
    "PrometheusConfig": {"enable": "bool", "path": "string"},
    "MonitoringConfig": {"prometheus_config": ".tensorflow.serving.PrometheusConfig"},
    "SSLConfig": {
        "server_key": "string",
        "server_cert": "string",
        "custom_ca": "string",
        "client_verify": "bool",
    },
}


def descriptor_set() -> FileDescriptorSet:
    """Each file comes after those that it imports."""
    files: dict[str, FileDescriptorProto] = {}

    def add(file: Any) -> None:
        for dependency in file.dependencies:
            add(dependency)
        files.setdefault(file.name, FileDescriptorProto.FromString(file.serialized_pb))

    for name in _FILES:
        # The services' modules are too old for protobuf, and fail just after they register.
        with suppress(AttributeError):
            import_module(f"{name.replace('/', '.')}_pb2")
        add(descriptor_pool.Default().FindFileByName(f"{name}.proto"))
    return FileDescriptorSet(file=[*files.values(), _config_messages()])


def _config_messages() -> FileDescriptorProto:
    file = FileDescriptorProto(
        name="reviewflow/config_files.proto",
        package="tensorflow.serving",
        syntax="proto3",
        dependency=["google/protobuf/wrappers.proto"],
    )
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (field, declared) in enumerate(fields.items(), 1):
            label, _, kind = declared.rpartition(" ")
            typed = {"type_name": kind} if kind[0] == "." else {"type": f"TYPE_{kind.upper()}"}
            label = f"LABEL_{(label or 'optional').upper()}"
            message.field.add(name=field, number=number, label=label, **typed)
    return file


if __name__ == "__main__":
    DESCRIPTORS.write_bytes(descriptor_set().SerializeToString())
