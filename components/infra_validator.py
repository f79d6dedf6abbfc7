"""The InfraValidator component. It needs no Docker."""

from typing import ClassVar

from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import Channel, ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter

from reviewflow.components.base import Artifacts, Properties, export_of, only, with_outputs
from reviewflow.components.blessing import record_blessing
from reviewflow.examples.files import read_batches, split_files
from reviewflow.features import GATE, TEXT
from reviewflow.serving.probe import serving_fault
from reviewflow.storage import on_disk

_REQUEST_TEXTS = 32


class Executor(BaseExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        model, blessing = only(inputs, "model"), only(outputs, "blessing")
        rows = next(read_batches(split_files(only(inputs, "examples").uri, GATE), [TEXT]))
        with on_disk(export_of(model)) as export:
            fault = serving_fault(export, rows[TEXT][:_REQUEST_TEXTS].to_pylist())
        record_blessing(blessing, model, fault is None, prefix="INFRA_")
        blessing.set_string_custom_property("fault", fault or "")


class InfraValidatorSpec(ComponentSpec):
    PARAMETERS: ClassVar[dict] = {}
    INPUTS: ClassVar = {
        "model": ChannelParameter(type=standard_artifacts.Model),
        "examples": ChannelParameter(type=standard_artifacts.Examples),
    }
    OUTPUTS: ClassVar = {"blessing": ChannelParameter(type=standard_artifacts.InfraBlessing)}


class InfraValidator(BaseComponent):
    """Starts reviewflow's server on the model in a fresh process, and sends it requests."""

    SPEC_CLASS = InfraValidatorSpec
    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(self, model: Channel, examples: Channel) -> None:
        super().__init__(with_outputs(InfraValidatorSpec, model=model, examples=examples))
