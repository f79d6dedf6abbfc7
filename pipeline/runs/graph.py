"""The one function that builds the TFX pipeline. It knows no orchestrator."""

from dataclasses import dataclass, field
from typing import Any

from tfx.dsl.components.common.importer import Importer
from tfx.orchestration.pipeline import Pipeline
from tfx.types import Channel, standard_artifacts

from reviewflow.components.evaluator.component import Evaluator
from reviewflow.components.example_gen import ExampleGen
from reviewflow.components.infra_validator import InfraValidator
from reviewflow.components.pusher import Pusher
from reviewflow.components.statistics.drift_validator import DriftValidator
from reviewflow.components.statistics.example_validator import ExampleValidator
from reviewflow.components.statistics.schema_gen import SchemaGen
from reviewflow.components.statistics.statistics_gen import StatisticsGen
from reviewflow.components.trainer import Trainer
from reviewflow.components.transform import Transform
from reviewflow.digests import digest_of
from reviewflow.pipeline.runs.blueprint import Plan
from reviewflow.settings.search_space import searched_files
from reviewflow.storage import Location


def create_pipeline(plan: Plan, metadata_connection: Any = None) -> Pipeline:
    settings, code = plan.settings, plan.code_version
    nodes = _Nodes()
    examples = nodes.add(ExampleGen(plan.sources, plan.span, code))["examples"]
    statistics = nodes.add(StatisticsGen(examples))["statistics"]
    schema = nodes.add(SchemaGen(plan.classes, code))["schema"]
    validated = nodes.add(ExampleValidator(statistics, schema, settings.gate.max_empty_share))
    if plan.drift:
        nodes.add(DriftValidator(*plan.drift, plan.sources.spellings))

    shared: dict[str, Any] = {
        "text": settings.text,
        "model": settings.model,
        "classes": plan.classes,
        "code_version": code,
    }
    transformed = nodes.add(Transform(examples=examples, schema=schema, **shared))
    fitting: dict[str, Any] = shared | {
        "examples": transformed["transformed_examples"],
        "transform_graph": transformed["transform_graph"],
        "training": settings.training,
        "metric": settings.gate.metric,
        "base_model": nodes.imported("BaseModel", plan.base_model, standard_artifacts.Model),
    }
    best = None
    if plan.tuning:
        # Only a search pays for importing KerasTuner.
        from reviewflow.components.tuner.component import Tuner

        versioned: dict[str, Any] = fitting | {
            "code_version": digest_of(code, searched_files(settings))
        }
        best = nodes.add(Tuner(tune=settings.tune, **versioned))["best_hyperparameters"]
    trainer = Trainer(
        positive_label=plan.positive_label,
        hyperparameters=best,
        distribute=settings.distribute,
        **fitting,
    )
    model = nodes.add(trainer)["model"]

    judged = nodes.add(
        Evaluator(
            examples,
            model,
            settings.gate,
            anomalies=validated["anomalies"],
            baseline_model=nodes.imported("LiveModel", plan.live_export, standard_artifacts.Model),
            baseline_record=nodes.imported(
                "LiveRecord", plan.live_evaluation, standard_artifacts.ModelEvaluation
            ),
            context=plan.gate_context,
        )
    )
    served = nodes.add(InfraValidator(model, examples))
    if plan.release:
        blessings = judged["blessing"], served["blessing"]
        nodes.add(Pusher(model, *blessings, plan.destination, plan.release))
    return Pipeline(
        pipeline_name=settings.name,
        pipeline_root=plan.pipeline_root,
        metadata_connection_config=metadata_connection,
        components=nodes.all,
        enable_cache=True,
        beam_pipeline_args=list(settings.beam.options),
    )


@dataclass
class _Nodes:
    all: list[Any] = field(default_factory=list)

    def add(self, node: Any) -> dict[str, Channel]:
        self.all.append(node)
        return node.outputs

    def imported(self, name: str, folder: Location | None, kind: type) -> Channel | None:
        if folder is None:
            return None
        return self.add(Importer(str(folder), kind).with_id(name))["result"]
