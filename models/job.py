"""One execution of the Trainer, as a value that another process can carry out."""

from collections.abc import Callable
from typing import Any

from tfx.utils import path_utils

from reviewflow.models.fitting import fit, write_outputs
from reviewflow.models.recipe import Plan
from reviewflow.models.training.replicas import Replicas
from reviewflow.section import Section


class Order(Section):
    plan: Plan
    tuned: dict[str, Any]
    """The settings that the Tuner chose, by dotted key. The plan has them already."""
    positive_label: str | None
    uris: dict[str, str]
    """Of the input and output artifacts, by channel."""

    def carry_out(self, replicas: Replicas, report: Callable[[str, float], None]) -> None:
        job = self.plan.job(self.uris, report, replicas)
        fitted = fit(job)
        if replicas.worker == 0:
            export = path_utils.serving_model_dir(self.uris["model"])
            record = self.uris["model_run"]
            write_outputs(job, fitted, self.positive_label, self.tuned, export, record)
