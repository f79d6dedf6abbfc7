"""SchemaGen: a declared schema. One inferred from the data could never find fault with it."""

import json
import posixpath
from typing import ClassVar

import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from reviewflow.components.base import Artifacts, Properties, only, with_outputs
from reviewflow.features import EMPTY, KEY, LABEL, LENGTH, SPAN, TEXT

SCHEMA_FILE = "schema.pbtxt"


def declare_schema(classes: list[str]) -> schema_pb2.Schema:
    schema = schema_pb2.Schema()
    for name in (TEXT, LABEL, SPAN, KEY, LENGTH, EMPTY):
        kind = schema_pb2.BYTES if name in (TEXT, LABEL, SPAN) else schema_pb2.INT
        feature = schema.feature.add(name=name, type=kind)
        feature.presence.min_fraction = 1.0
        feature.shape.SetInParent()
    tfdv.get_feature(schema, LABEL).string_domain.value.extend(classes)
    return schema


class Executor(BaseExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        path = posixpath.join(only(outputs, "schema").uri, SCHEMA_FILE)
        tfdv.write_schema_text(declare_schema(json.loads(properties["classes"])), path)


class SchemaGenSpec(ComponentSpec):
    PARAMETERS: ClassVar = {
        "classes": ExecutionParameter(type=str),
        "code_version": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar[dict] = {}
    OUTPUTS: ClassVar = {"schema": ChannelParameter(type=standard_artifacts.Schema)}


class SchemaGen(BaseComponent):
    SPEC_CLASS = SchemaGenSpec
    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(self, classes: list[str], code_version: str) -> None:
        super().__init__(
            with_outputs(SchemaGenSpec, classes=json.dumps(classes), code_version=code_version)
        )
