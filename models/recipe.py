"""The settings that the Trainer and the Tuner carry as one execution property."""

from collections.abc import Callable, Mapping
from typing import Any

from tfx.utils import path_utils

from reviewflow.gate.settings import Metric
from reviewflow.models.family import Job
from reviewflow.models.settings import ModelSettings, TrainingSettings
from reviewflow.models.training.replicas import Replicas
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
        self,
        uris: Mapping[str, str],
        report: Callable[[str, float], None],
        replicas: Replicas,
        *,
        trial: bool = False,
    ) -> Job:
        """`uris` are those of the input artifacts, by channel."""
        base = uris.get("base_model") if self.training.warm_start else None
        return Job(
            examples=uris["examples"],
            transform_graph=uris["transform_graph"],
            report=report,
            replicas=replicas,
            base_model=path_utils.serving_model_dir(base) if base else None,
            trial=trial,
            **dict(self),
        )
