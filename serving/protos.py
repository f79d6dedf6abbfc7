"""TensorFlow Serving's messages, without the seconds that importing TensorFlow takes.

Importing any generated module of `tensorflow_serving` imports all of TensorFlow. So the
descriptors are read out of those modules' source into a pool of our own. The messages are
upstream's on the wire, but their classes are not interchangeable with upstream's.
"""

import ast
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any
"""An instance of a class that protobuf builds at run time, out of a type checker's sight."""

POOL = descriptor_pool.DescriptorPool()
_loaded: set[str] = set()


def package_folder(name: str) -> Path:
    """Where a top-level package is installed. It is not imported."""
    spec = find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return Path(next(iter(spec.submodule_search_locations)))


def load(proto_file: str) -> None:
    """Add an installed `.proto` file, and those that it imports, to the pool."""
    if proto_file in _loaded:
        return
    serialized = _serialized_descriptor(proto_file)
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
        load(dependency)
    POOL.AddSerializedFile(serialized)
    _loaded.add(proto_file)


def _serialized_descriptor(proto_file: str) -> bytes:
    package, _, rest = proto_file.partition("/")
    if package == "google":
        folder = Path(descriptor_pb2.__file__).parents[1]
    elif package in ("xla", "tsl"):
        folder = package_folder("tensorflow") / ("compiler/xla" if package == "xla" else "tsl")
    else:
        folder = package_folder(package)
    source = (folder / rest.replace(".proto", "_pb2.py")).read_text(encoding="utf-8")
    # Every generation of protoc writes it as one literal, which opens with the file's own name.
    literal = re.findall(rf"'\\n.{{1,4}}{re.escape(proto_file)}.*'", source)[0]
    serialized: bytes = ast.literal_eval(f"b{literal}")
    return serialized


def message_class(full_name: str) -> Any:
    return message_factory.GetMessageClass(POOL.FindMessageTypeByName(full_name))


for _file in ("prediction_service", "model_service", "prediction_log"):
    load(f"tensorflow_serving/apis/{_file}.proto")

PREDICTION_SERVICE = "tensorflow.serving.PredictionService"
MODEL_SERVICE = "tensorflow.serving.ModelService"

DataType = POOL.FindEnumTypeByName("tensorflow.DataType")
Example = message_class("tensorflow.Example")
MetaGraphDef = message_class("tensorflow.MetaGraphDef")
TensorProto = message_class("tensorflow.TensorProto")

ClassificationRequest = message_class("tensorflow.serving.ClassificationRequest")
ClassificationResponse = message_class("tensorflow.serving.ClassificationResponse")
GetModelMetadataRequest = message_class("tensorflow.serving.GetModelMetadataRequest")
GetModelMetadataResponse = message_class("tensorflow.serving.GetModelMetadataResponse")
GetModelStatusRequest = message_class("tensorflow.serving.GetModelStatusRequest")
GetModelStatusResponse = message_class("tensorflow.serving.GetModelStatusResponse")
ModelServerConfig = message_class("tensorflow.serving.ModelServerConfig")
ModelSpec = message_class("tensorflow.serving.ModelSpec")
ModelVersionStatus = message_class("tensorflow.serving.ModelVersionStatus")
MultiInferenceRequest = message_class("tensorflow.serving.MultiInferenceRequest")
MultiInferenceResponse = message_class("tensorflow.serving.MultiInferenceResponse")
PredictionLog = message_class("tensorflow.serving.PredictionLog")
PredictRequest = message_class("tensorflow.serving.PredictRequest")
PredictResponse = message_class("tensorflow.serving.PredictResponse")
RegressionRequest = message_class("tensorflow.serving.RegressionRequest")
RegressionResponse = message_class("tensorflow.serving.RegressionResponse")
ReloadConfigRequest = message_class("tensorflow.serving.ReloadConfigRequest")
ReloadConfigResponse = message_class("tensorflow.serving.ReloadConfigResponse")
SignatureDefMap = message_class("tensorflow.serving.SignatureDefMap")
