"""The settings that the Trainer and the Tuner carry as one execution property."""

from collections.abc import Callable, Mapping
from typing import Any

from tfx.utils import path_utils

from reviewflow.components.base import Artifacts, only, optional
from reviewflow.components.evaluator.settings import Metric
from reviewflow.components.trainer.family import Job
from reviewflow.components.trainer.settings import ModelSettings, TrainingSettings
from reviewflow.section import Section
from reviewflow.transform.settings import TextSettings


class Plan(Section):
    text: TextSettings
    model: ModelSettings
    training: TrainingSettings
    classes: list[str]
    metric: Metric

    def changed(self, values: Mapping[str, Any]) -> "Plan":
        """A checked copy with other values for keys such as `training.epochs`."""
        plan = self.model_dump()
        for key, value in values.items():
            section, name = key.split(".", 1)
            plan[section][name] = value
        return Plan.model_validate(plan)

    def job(
        self, inputs: Artifacts, report: Callable[[str, float], None], *, trial: bool = False
    ) -> Job:
        base = optional(inputs, "base_model") if self.training.warm_start else None
        return Job(
            examples=only(inputs, "examples"),
            transform_graph=only(inputs, "transform_graph").uri,
            report=report,
            base_model=path_utils.serving_model_dir(base.uri) if base else None,
            trial=trial,
            **dict(self),
        )
