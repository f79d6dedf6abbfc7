"""Trainer: fits a model on transformed rows and exports it with the Transform graph inside."""

import functools
import json
from typing import ClassVar

from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.types import Channel, ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter
from tfx.types.system_executions import Train
from tfx.utils import io_utils

from reviewflow import progress
from reviewflow.components.base import Artifacts, Properties, optional, uris_of, with_outputs
from reviewflow.components.cluster.dispatch import dispatch
from reviewflow.gate.settings import Metric
from reviewflow.models.job import Order
from reviewflow.models.recipe import Plan
from reviewflow.models.settings import ModelSettings, TrainingSettings
from reviewflow.models.training.replicas import Replicas
from reviewflow.settings.distribute import DistributeSettings
from reviewflow.storage import locate
from reviewflow.transform.settings import TextSettings


class TrainerSpec(ComponentSpec):
    PARAMETERS: ClassVar = {
        "plan": ExecutionParameter(type=str),
        "distribute": ExecutionParameter(type=str),
        "positive_label": ExecutionParameter(type=str, optional=True),
        "code_version": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "transform_graph": ChannelParameter(type=standard_artifacts.TransformGraph),
        "base_model": ChannelParameter(type=standard_artifacts.Model, optional=True),
        "hyperparameters": ChannelParameter(type=standard_artifacts.HyperParameters, optional=True),
    }
    OUTPUTS: ClassVar = {
        "model": ChannelParameter(type=standard_artifacts.Model),
        "model_run": ChannelParameter(type=standard_artifacts.ModelRun),
    }
    TYPE_ANNOTATION = Train


class Executor(base_executor.BaseExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        plan = Plan.model_validate_json(properties["plan"])
        tuned = {}
        if hyperparameters := optional(inputs, "hyperparameters"):
            best = io_utils.read_string_file(io_utils.get_only_uri_in_dir(hyperparameters.uri))
            tuned = json.loads(best)["values"]
        order = Order(
            plan=plan.changed(tuned),
            tuned=tuned,
            positive_label=properties.get("positive_label"),
            uris=uris_of(inputs | outputs),
        )
        distribute = DistributeSettings.model_validate_json(properties["distribute"])
        report = functools.partial(progress.report, "Trainer")
        if distribute.workers:
            dispatch(order, distribute.workers, locate(self._get_tmp_dir()), report)
        else:
            order.carry_out(Replicas.on_devices(distribute.devices), report)


class Trainer(base_component.BaseComponent):
    """`examples` are Transform's. `hyperparameters`, from the Tuner, override the settings."""

    SPEC_CLASS = TrainerSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self,
        examples: Channel,
        transform_graph: Channel,
        text: TextSettings,
        model: ModelSettings,
        training: TrainingSettings,
        classes: list[str],
        positive_label: str | None,
        metric: Metric,
        code_version: str,
        base_model: Channel | None = None,
        hyperparameters: Channel | None = None,
        distribute: DistributeSettings | None = None,
    ) -> None:
        plan = Plan(text=text, model=model, training=training, classes=classes, metric=metric)
        super().__init__(
            with_outputs(
                TrainerSpec,
                examples=examples,
                transform_graph=transform_graph,
                base_model=base_model,
                hyperparameters=hyperparameters,
                plan=plan.model_dump_json(),
                distribute=(distribute or DistributeSettings()).model_dump_json(),
                positive_label=positive_label,
                code_version=code_version,
            )
        )
