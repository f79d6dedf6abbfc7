"""TensorFlow Serving's messages, without the seconds that importing TensorFlow takes.

Importing any generated module of `tensorflow_serving` imports all of TensorFlow. So the
descriptors are kept in a file, which `write_protos` makes, and get a pool of their own. The
messages are upstream's on the wire, but their classes are not interchangeable with upstream's.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any
"""An instance of a class that protobuf builds at run time, out of a type checker's sight."""

DESCRIPTORS = Path(__file__).with_name("protos.binpb")
PREDICTION_SERVICE = "tensorflow.serving.PredictionService"
MODEL_SERVICE = "tensorflow.serving.ModelService"

POOL = descriptor_pool.DescriptorPool()
for _file in descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTORS.read_bytes()).file:
    POOL.Add(_file)

DataType = POOL.FindEnumTypeByName("tensorflow.DataType")


def __getattr__(name: str) -> Any:
    """A message's class by its short name, such as `protos.PredictRequest`."""
    for package in ("tensorflow.serving", "tensorflow"):
        with suppress(KeyError):
            found = message_factory.GetMessageClass(POOL.FindMessageTypeByName(f"{package}.{name}"))
            return globals().setdefault(name, found)
    raise AttributeError(f"TensorFlow Serving has no message named {name!r}")
