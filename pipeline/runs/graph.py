"""The one function that builds the TFX pipeline. It knows no orchestrator."""

from dataclasses import dataclass, field
from typing import Any

from tfx.dsl.components.common.importer import Importer
from tfx.orchestration.pipeline import Pipeline
from tfx.types import Channel
from tfx.types.standard_artifacts import Model, ModelEvaluation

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
from reviewflow.pipeline.runs.plan import Plan
from reviewflow.storage import Location
from reviewflow.store.artifacts import ENCODINGS_FOLDER


def create_pipeline(plan: Plan, metadata_connection: Any = None) -> Pipeline:
    settings, recipe, nodes = plan.settings, plan.recipe, _Nodes()
    examples = nodes.add(ExampleGen(sources=plan.sources, span=plan.span))["examples"]
    statistics = nodes.add(StatisticsGen(examples=examples))["statistics"]
    schema = nodes.add(SchemaGen(classes=recipe.task.classes, tagged=recipe.task.tagged))["schema"]
    most_empty = settings.gate.max_empty_share
    validated = nodes.add(
        ExampleValidator(statistics=statistics, schema=schema, max_empty_share=most_empty)
    )
    if plan.drift:
        earlier, newer = plan.drift
        nodes.add(DriftValidator(earlier=earlier, newer=newer, spellings=plan.sources.spellings))

    cache = f"{plan.pipeline_root}/{ENCODINGS_FOLDER}" if recipe.reading else ""
    transformed = nodes.add(
        Transform(examples=examples, schema=schema, recipe=recipe.features, encodings_cache=cache)
    )
    fitting: dict[str, Any] = {
        "examples": transformed["transformed_examples"],
        "transform_graph": transformed["transform_graph"],
        "base_model": nodes.imported("BaseModel", plan.base_model, Model),
        "recipe": recipe,
    }
    best = None
    if plan.tuning:
        # Only a search pays for importing KerasTuner.
        from reviewflow.components.tuner.component import Tuner

        best = nodes.add(Tuner(tune=settings.tune, **fitting))["best_hyperparameters"]
    fitting |= {"distribute": settings.distribute, "warm_folds": plan.gate_context.warm_folds}
    trained = nodes.add(Trainer(hyperparameters=best, **fitting))
    model = trained["model"]

    live_model = nodes.imported("LiveModel", plan.live_export, Model)
    judged = nodes.add(
        Evaluator(
            examples=examples,
            model=model,
            model_run=trained["model_run"],
            anomalies=validated["anomalies"],
            baseline_model=live_model,
            baseline_record=nodes.imported("LiveRecord", plan.live_evaluation, ModelEvaluation),
            gate=settings.gate.model_copy(update={"metric": recipe.metric}),
            context=plan.gate_context,
        )
    )
    served = nodes.add(
        InfraValidator(
            model=model,
            examples=examples,
            live_model=live_model,
            most_cost=settings.gate.max_serving_cost,
        )
    )
    if plan.release:
        blessings = {"blessing": judged["blessing"], "infra_blessing": served["blessing"]}
        nodes.add(
            Pusher(model=model, destination=plan.destination, release=plan.release, **blessings)
        )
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
