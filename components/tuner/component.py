"""Tuner: trains on the same transformed rows with different settings, and names the best."""

import json

from tfx.types.standard_artifacts import (
    Examples,
    HyperParameters,
    Model,
    TransformGraph,
    TunerResults,
)

from reviewflow.components.base import Component, Executor, Made, uris_of
from reviewflow.digests import code_version, digest_of
from reviewflow.errors import SettingsError
from reviewflow.models.order import Order
from reviewflow.models.recipe import Recipe
from reviewflow.models.tuning.runner import TrialRunner
from reviewflow.models.tuning.search import search, trial_count
from reviewflow.models.tuning.settings import TuneSettings
from reviewflow.models.tuning.trials import BEST_FILE, RESULTS_FILE, TRIALS, best_of
from reviewflow.storage import locate, write_file


class Tuner(Component):
    """`examples` are Transform's. Give `best_hyperparameters` to a Trainer of the same recipe."""

    @staticmethod
    def execute(
        executor: Executor,
        examples: Examples,
        transform_graph: TransformGraph,
        base_model: Model | None,
        recipe: Recipe,
        tune: TuneSettings,
        best_hyperparameters: Made[HyperParameters],
        tuner_results: Made[TunerResults],
    ) -> None:
        uris = uris_of(examples=examples, transform_graph=transform_graph, base_model=base_model)
        order, folder = Order(recipe=recipe, uris=uris), locate(best_hyperparameters.uri)
        # Among TFX's scratch files, where the next execution on the same inputs will find it.
        journal = folder.parent.parent / ".system/trials" / digest_of(order, code_version())[:32]
        space = tune.space_for(recipe.model, recipe.training)
        runner = TrialRunner(order, journal, trial_count(tune, space), 60 * tune.minutes)
        for _ in search(tune, space, recipe.training.seed, runner):
            if runner.out_of_time():
                break

        best = best_of(runner.trials)
        if best.score is None:
            raise SettingsError(f"No trial finished. The first, with {best.values}: {best.fault}")
        # The form of KerasTuner's HyperParameters.get_config.
        write_file(folder / BEST_FILE, json.dumps({"space": [], "values": best.values}).encode())
        write_file(locate(tuner_results.uri) / RESULTS_FILE, TRIALS.dump_json(runner.trials))
