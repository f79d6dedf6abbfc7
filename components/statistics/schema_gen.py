"""SchemaGen: a declared schema. One inferred from the data could never find fault with it."""

import posixpath

import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.types.standard_artifacts import Schema

from reviewflow.components.base import Component, Executor, Made
from reviewflow.features import EMPTY, KEY, LABEL, LENGTH, SPAN, TEXT

SCHEMA_FILE = "schema.pbtxt"


def declare_schema(classes: list[str], tagged: bool) -> schema_pb2.Schema:
    schema = schema_pb2.Schema()
    for name in (TEXT, LABEL, SPAN, KEY, LENGTH, EMPTY):
        kind = schema_pb2.BYTES if name in (TEXT, LABEL, SPAN) else schema_pb2.INT
        feature = schema.feature.add(name=name, type=kind)
        if not (tagged and name == LABEL):
            feature.presence.min_fraction = 1.0
            feature.shape.SetInParent()
    tfdv.get_feature(schema, LABEL).string_domain.value.extend(classes)
    return schema


class SchemaGen(Component):
    @staticmethod
    def execute(executor: Executor, classes: list[str], tagged: bool, schema: Made[Schema]) -> None:
        tfdv.write_schema_text(
            declare_schema(classes, tagged), posixpath.join(schema.uri, SCHEMA_FILE)
        )
