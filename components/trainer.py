"""Trainer: fits a model on transformed rows and exports it with the Transform graph inside."""

import functools
import json

from tfx.types.standard_artifacts import Examples, HyperParameters, Model, ModelRun, TransformGraph
from tfx.types.system_executions import Train

from reviewflow import progress
from reviewflow.components.base import Component, Executor, Made, uris_of
from reviewflow.components.cluster.place import Place
from reviewflow.components.cluster.roles import train_as_chief
from reviewflow.errors import SettingsError
from reviewflow.models.order import Order
from reviewflow.models.recipe import Recipe
from reviewflow.models.training.replicas import Replicas
from reviewflow.models.tuning.trials import BEST_FILE
from reviewflow.settings.distribute import DistributeSettings
from reviewflow.storage import locate


class Trainer(Component):
    """`examples` are Transform's. `hyperparameters`, from the Tuner, override the recipe."""

    @staticmethod
    def execute(
        executor: Executor,
        examples: Examples,
        transform_graph: TransformGraph,
        base_model: Model | None,
        hyperparameters: HyperParameters | None,
        recipe: Recipe,
        distribute: DistributeSettings,
        warm_folds: bool,
        model: Made[Model],
        model_run: Made[ModelRun],
    ) -> None:
        tuned = {}
        if hyperparameters:
            tuned = json.loads((locate(hyperparameters.uri) / BEST_FILE).read_bytes())["values"]
        uris = uris_of(examples=examples, transform_graph=transform_graph, base_model=base_model)
        uris |= uris_of(model=model, model_run=model_run)
        order = Order(recipe=recipe.changed(tuned), uris=uris, warm_folds=warm_folds, tuned=tuned)
        report = functools.partial(progress.report, "Trainer")
        if (place := Place.from_environment()) is None:
            order.carry_out(Replicas.on_devices(distribute.devices), report)
        elif distribute.devices:
            raise SettingsError("Under TF_CONFIG all GPUs train, so leave out distribute.devices.")
        else:
            train_as_chief(place, order, executor.scratch, report)


Trainer.SPEC_CLASS.TYPE_ANNOTATION = Train
