"""TensorFlow Serving's config files, in protobuf text format."""

from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, text_format

from reviewflow.errors import SettingsError
from reviewflow.serving import protos
from reviewflow.serving.protos import Message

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


def _declare() -> None:
    file = descriptor_pb2.FileDescriptorProto(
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
    protos.POOL.Add(file)


_declare()
BatchingParameters = protos.message_class("tensorflow.serving.BatchingParameters")
MonitoringConfig = protos.message_class("tensorflow.serving.MonitoringConfig")
SSLConfig = protos.message_class("tensorflow.serving.SSLConfig")


def read_config(path: Path, message_class: Any) -> Message:
    """Raises SettingsError if the file is missing, malformed or has an unknown field."""
    try:
        return text_format.Parse(path.read_text(encoding="utf-8-sig"), message_class())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except (text_format.ParseError, UnicodeDecodeError) as error:
        # The parser quotes the line, which in an SSL config would put a private key in the log.
        secret = message_class is SSLConfig
        where = f"line {error.GetLine()}" if isinstance(error, text_format.ParseError) else "UTF-8"
        raise SettingsError(
            f"Invalid protobuf file: '{path}'. Error parsing text-format "
            f"{message_class.DESCRIPTOR.full_name}: {where if secret else error}"
        ) from None
