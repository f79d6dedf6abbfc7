"""Tuner: trains on the same transformed rows with different settings, and names the best."""

import hashlib
import json
import posixpath
from typing import ClassVar

from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.types import Channel, ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter
from tfx.utils import io_utils

from reviewflow.components.base import Artifacts, Properties, only, uris_of, with_outputs
from reviewflow.errors import SettingsError
from reviewflow.gate.settings import Metric
from reviewflow.models.recipe import Plan
from reviewflow.models.settings import ModelSettings, TrainingSettings
from reviewflow.models.tuning.runner import TrialRunner
from reviewflow.models.tuning.search import search, trial_count
from reviewflow.models.tuning.settings import TuneSettings
from reviewflow.models.tuning.trials import BEST_FILE, RESULTS_FILE, TRIALS, best_of
from reviewflow.transform.settings import TextSettings


class TunerSpec(ComponentSpec):
    PARAMETERS: ClassVar = {
        "plan": ExecutionParameter(type=str),
        "tune": ExecutionParameter(type=str),
        "code_version": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "transform_graph": ChannelParameter(type=standard_artifacts.TransformGraph),
        "base_model": ChannelParameter(type=standard_artifacts.Model, optional=True),
    }
    OUTPUTS: ClassVar = {
        "best_hyperparameters": ChannelParameter(type=standard_artifacts.HyperParameters),
        "tuner_results": ChannelParameter(type=standard_artifacts.TunerResults),
    }


class Executor(base_executor.BaseExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        plan = Plan.model_validate_json(properties["plan"])
        tune = TuneSettings.model_validate_json(properties["tune"])
        space = tune.space_for(plan.model, plan.training)
        best_folder = only(outputs, "best_hyperparameters").uri
        journal = _journal(best_folder, inputs, properties)
        runner = TrialRunner(
            plan, uris_of(inputs), journal, trial_count(tune, space), 60 * tune.minutes
        )
        for _ in search(tune, space, plan.training.seed, runner):
            if runner.out_of_time():
                break

        best = best_of(runner.trials)
        if best.score is None:
            raise SettingsError(f"No trial finished. The first, with {best.values}: {best.fault}")
        # The form of KerasTuner's HyperParameters.get_config.
        config = {"space": [], "values": best.values}
        io_utils.write_string_file(posixpath.join(best_folder, BEST_FILE), json.dumps(config))
        results = posixpath.join(only(outputs, "tuner_results").uri, RESULTS_FILE)
        io_utils.write_bytes_file(results, TRIALS.dump_json(runner.trials))


def _journal(output: str, inputs: Artifacts, properties: Properties) -> str:
    """A file that the next execution on the same inputs will find, among TFX's scratch files."""
    uris = sorted(artifact.uri for artifacts in inputs.values() for artifact in artifacts)
    key = json.dumps([uris, properties["plan"], properties["code_version"]])
    node_folder = posixpath.dirname(posixpath.dirname(output))
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    return posixpath.join(node_folder, ".system", "trials", f"{name}.json")


class Tuner(base_component.BaseComponent):
    """`examples` are Transform's. Give `best_hyperparameters` to a Trainer of the same settings."""

    SPEC_CLASS = TunerSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self,
        examples: Channel,
        transform_graph: Channel,
        text: TextSettings,
        model: ModelSettings,
        training: TrainingSettings,
        tune: TuneSettings,
        classes: list[str],
        metric: Metric,
        code_version: str,
        base_model: Channel | None = None,
    ) -> None:
        plan = Plan(text=text, model=model, training=training, classes=classes, metric=metric)
        super().__init__(
            with_outputs(
                TunerSpec,
                examples=examples,
                transform_graph=transform_graph,
                base_model=base_model,
                plan=plan.model_dump_json(),
                tune=tune.model_dump_json(),
                code_version=code_version,
            )
        )
